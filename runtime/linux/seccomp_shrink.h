/* The kernel's time to load a filter grows with its length, and libseccomp tests each call's number
 * by itself. Most numbers share their verdict with their neighbours, so ranges take far fewer. */
#pragma once

#include "linux/seccomp.h"

/* Gives a program that is no longer and decides every call alike. `filter` must be a valid one. */
struct seccomp_program seccomp_shrink(struct seccomp_program filter);
