/* The server side of control.h. */
#pragma once

#include "supervisor/supervisor.h"

void requests_listen(struct supervisor *supervisor, int socket);
/* Takes those that wait, so that a command which ends at a refusal still hears of it. */
void requests_catch_up(struct supervisor *supervisor);
