/* The process that speaks HTTP on one connection, through libmicrohttpd. It is confined, knows no
 * key, and sees no other connection. Each request goes to the server as a socket (frame.h). */
#pragma once

int parser_load_library(void);

/* Confines this process and serves `client`. It sends each request's socket on `calls`. */
int parser_run(int client, int calls);
