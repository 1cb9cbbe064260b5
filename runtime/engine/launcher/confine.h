/* What a launcher gives up before it reads a guest's first byte. */
#pragma once

/* Becomes nobody if it may, and drops every capability. Then every system call fails with EPERM but
 * those that relaying takes: it can open no file and no socket, and execute nothing. */
int launcher_confine(void);
/* Makes a seccomp listener look unsupported to this process and its children. */
int launcher_refuse_listeners(void);
