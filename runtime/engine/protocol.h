/* A session is one stream socket between a launcher and the guest's agent, and carries one command
 * or one connection. How a stream gets into the guest is the isolation's business. If the host's
 * side closes before SESSION_ENDED, the agent kills the command and all that descends from it.
 *
 * Frames are those of base/frame.h. Both ends come from one build, so numbers are in the machine's
 * own order. What a guest sends is hostile: only link.c and launcher/session.c read it. */
#pragma once

#include <stdint.h>

enum {
    SESSION_LANES = 8,           /* descriptors that a command can be given */
    SESSION_CHUNK = 60 << 10,    /* the most data in a frame */
    SESSION_WINDOW = 256 << 10,  /* unacknowledged data, for each lane and direction */
    SESSION_JOB_LIMIT = 8 << 20, /* of SESSION_RUN and SESSION_FILE */
    SESSION_TEXT_LIMIT = 512,
};

/* In the message with which an agent exits, if the guest's kernel cannot serve it. */
#define GUEST_TOO_OLD "no subreapers"

enum session_frame {
    /* From the host. One of these opens the session. */
    SESSION_RUN = 'R',     /* struct session_run, then an encoded engine_job */
    SESSION_CONNECT = 'C', /* struct engine_connect. The socket becomes lane 0 */
    SESSION_FILE = 'I',    /* before SESSION_RUN: a lane's number, and the contents of its file */
    /* From the host, later. The first three hold a uint64_t. */
    SESSION_SIGNAL = 'K',
    SESSION_SIGNAL_ALL = 'A',
    SESSION_SET_PIDS = 'N',
    SESSION_RESIZE = 'W', /* struct winsize */
    /* Both ways. Each starts with a byte, the lane's number. */
    SESSION_DATA = 'D',
    SESSION_EOF = 'E',    /* no more data comes from this side */
    SESSION_TAKEN = 'T',  /* then a uint32_t: that much data has been passed on */
    SESSION_BROKEN = 'B', /* nobody reads that data any more */
    /* From the guest. */
    SESSION_STARTED = 'S',
    SESSION_FAILED = 'F', /* in its place: a byte, the exit code, and then text */
    SESSION_LIMITS = 'L', /* struct session_limits */
    SESSION_ENDED = 'Z',  /* struct session_end, after the last of the command's output */
};

/* What a lane is to the command. A terminal is lane 0 alone. */
enum lane_kind { LANE_NONE, LANE_INPUT, LANE_OUTPUT, LANE_BOTH, LANE_FILE };

struct session_run {
    uint8_t lanes[SESSION_LANES];
    uint16_t rows, columns;
};

/* Since the session's last such frame. */
struct session_limits {
    uint32_t refused_forks, memory_kills;
};

struct session_end {
    uint64_t cpu_nanoseconds, peak_memory_bytes;
    uint8_t exit_code, signal, network_tried, unused[5];
};
