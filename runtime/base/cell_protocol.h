/* The frames of a cell, which pass between three processes:
 *
 *   the agent program  <->  `agentsbx cell-link`  <->  a driver in the sandbox
 *
 * The link connects to the driver's socket once for each cell, and shuts down its own side to
 * interrupt the cell. A driver may live on in a snapshot, so its frames are a stored format. */
#pragma once

/* A driver's socket is in the first folder. Its empty file in the second is saved with the
 * sandbox's files, and so tells a later driver that there was an earlier one. */
#define CELL_SOCKET_FOLDER "/dev/shm"
#define CELL_MARKER_FOLDER "/tmp"
#define CELL_FILE_PREFIX ".agentsbx-cell-"

#define CELL_TOO_LARGE \
    "the code is over 16MiB, the most that code-size allows: put its data in a file"

enum { CELL_CODE_LIMIT = 16 << 20, CELL_FRAME_LIMIT = 16 << 20 };

enum cell_frame {
    /* From the agent program. */
    CELL_REQUEST = 'R', /* JSON, before the code */
    CELL_CODE = 'C', /* to a driver: the sandbox's name, each variable and the code, NUL between */
    CELL_CANCEL = 'I',
    /* From a driver. */
    CELL_BEGUN = 'B',
    CELL_RESTARTED = 'L', /* an earlier interpreter's state is lost */
    CELL_ENDED = 'Z',     /* a byte: the exit code */
    CELL_DIED = 'Q',      /* two bytes: the interpreter's exit code and its signal */
    /* From a driver, and on to the agent program once they are redacted and capped. */
    CELL_STDOUT = 'O',
    CELL_STDERR = 'E',
    CELL_VALUE = 'V', /* these two begin an object, and hold its plain text */
    CELL_DISPLAY = 'D',
    CELL_TEXT = 'T', /* these two hold a form of that object: its type, a newline, its data */
    CELL_BINARY = 'P',
    CELL_SHOWN = 'S', /* that object has no more forms */
    CELL_ERROR_NAME = 'N',
    CELL_ERROR_MESSAGE = 'M',
    CELL_TRACEBACK = 'K',
    CELL_VARIABLES = 'W', /* lines of a name, a tab and a type */
    /* From the link: one of these is the last. */
    CELL_RECORD = 'J',  /* JSON; empty for a request that only ends an interpreter */
    CELL_ABSENT = 'A',  /* no driver listens: start one with `exec`, and ask again */
    CELL_REFUSED = 'F', /* the error */
};
