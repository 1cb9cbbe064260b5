/* The guest's end of a session, in a process of its own. */
#pragma once

#include "engine/guest/guest.h"

_Noreturn void session_serve(const struct guest *guest, int socket);
