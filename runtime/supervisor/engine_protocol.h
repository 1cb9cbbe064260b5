/* What the launcher of an engine and its supervisor say to each other, one message a packet. The
 * launcher has read a guest's bytes, so the supervisor believes only what it could not abuse. */
#pragma once

#include <stdint.h>

enum engine_kind {
    /* From the launcher. */
    ENGINE_FAILED,        /* text: why the engine could not start */
    ENGINE_LOST,          /* text: how it ended before the command did */
    ENGINE_ENDED,         /* the guest has told of the command's end, which we now repeat */
    ENGINE_PIDS_REFUSED,  /* value: how many times */
    ENGINE_MEMORY_KILLED, /* value: how many processes */
    ENGINE_NETWORK_TRIED, /* by a command that failed, in a guest with no network */
    ENGINE_CPU,           /* value: the command's nanoseconds */
    ENGINE_PEAK_MEMORY,   /* value: its bytes */
    /* From the supervisor, where there is a guest. */
    ENGINE_SIGNAL,     /* value: one that the launcher cannot catch */
    ENGINE_SIGNAL_ALL, /* value: one for every process of the guest's workload */
    ENGINE_SET_PIDS,   /* value: the new `pids` */
};

struct engine_report {
    uint64_t kind, value;
    char text[400];
};

/* The engine's root is the folder above the keeper's. A client of this socket in it sends a
 * struct engine_connect, and gets one byte: 1 if the rest of the stream leads to that socket. */
#define ENGINE_CONNECT_SOCKET "/run/connect"

/* In place of a signal. The byte that answers a question is 1 for yes. */
enum engine_request_kind {
    ENGINE_UNLINK = -1,      /* the socket is removed */
    ENGINE_ASK_NETWORK = -2, /* was a network tried since the last connection was made? */
    ENGINE_ASK_EMPTY = -3,   /* has the workload no process? */
};

struct engine_connect {
    /* If not 0, nothing is connected: the signal goes to whoever serves the socket. Or `path` is an
     * exec's id, and what that has left running is killed. */
    int32_t signal;
    char path[108]; /* in the guest */
};
