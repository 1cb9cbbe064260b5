/* The guest: a static program that does file calls inside a sandbox, as an exec. It has the rights
 * and limits of any command there, and needs nothing of the image. Its arguments are a verb and the
 * verb's operands, and it speaks in envelopes on two pipes, which no cap or redaction touches.
 *
 *   stat PATH, mkdir PATH, move FROM TO   one GUEST_ENTRY
 *   list PATH DEPTH                       a GUEST_ENTRY for each, sorted
 *   remove PATH                           nothing
 *   read PATH                             GUEST_DATA
 *   write [replace KEY VALUE...]          takes files until GUEST_DONE, then has an entry for each.
 *                                         With `replace`, those pairs become each file's metadata
 *   watch PATH RECURSIVE                  GUEST_BEGIN, then entries until its input ends
 *   user NAME                             one GUEST_USER
 *
 * The last message is GUEST_DONE or GUEST_ERROR. */
#pragma once

enum { GUEST_PROGRAM_FD = 3, GUEST_INPUT_FD, GUEST_OUTPUT_FD };
enum { GUEST_CHUNK = 64 << 10, GUEST_MESSAGE_LIMIT = 256 << 10 };

enum guest_message {
    GUEST_BEGIN = 'B', /* to the guest: the path of a file, whose data and GUEST_END follow */
    GUEST_DATA = 'D',
    GUEST_END = 'Z',
    GUEST_ENTRY = 'E',
    GUEST_USER = 'U',
    GUEST_DONE = 'K',
    GUEST_ERROR = 'X', /* fields: the errno, and the message */
};

/* The fields of an entry. Pairs of a key and a value follow them. */
enum {
    ENTRY_PATH,
    ENTRY_EVENT, /* CREATE, WRITE, REMOVE, RENAME or CHMOD in a watch */
    ENTRY_NAME,  /* in a watch, the path below the watched folder */
    ENTRY_MODE,  /* a watch's entry for a file that has gone ends before this */
    ENTRY_TARGET_MODE,
    ENTRY_SIZE,
    ENTRY_MODIFIED, /* nanoseconds */
    ENTRY_OWNER,
    ENTRY_GROUP,
    ENTRY_TARGET, /* empty unless it is a link */
    ENTRY_FIELDS
};

/* The fields of GUEST_USER. It ends before USER_UID if there is no such user. */
enum {
    USER_OWN_UID,
    USER_OWN_HOME,
    USER_CWD,
    USER_UID,
    USER_GID,
    USER_NAME,
    USER_HOME,
    USER_FIELDS
};
