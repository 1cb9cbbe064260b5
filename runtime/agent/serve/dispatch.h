/* One request, in a process of its own: who may make it, and which route answers. */
#pragma once

/* `fd` is the socket that a parser sent. Nothing that the parser says is trusted. */
void dispatch_request(int fd);
