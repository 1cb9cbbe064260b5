#include "agent/guest_link.h"

#include <fcntl.h>
#include <signal.h>
#include <sys/mman.h>
#include <unistd.h>

#include "base/arena.h"
#include "base/fd.h"
#include "base/file.h"
#include "base/process.h"
#include "base/text.h"
#include "linux/seal.h"

__asm__(".pushsection .rodata\n"
        "guest_program: .incbin \"" GUEST_PROGRAM "\"\n"
        "guest_program_end:\n"
        ".popsection\n");
extern const char guest_program[] __attribute__((visibility("hidden")));
extern const char guest_program_end[] __attribute__((visibility("hidden")));

enum { CLOSE_MILLISECONDS = 5000, ERRORS_LIMIT = 64 << 10 };

int guest_start(struct guest_link *link, const char *id, struct sandbox_command command)
{
    size_t size = (uintptr_t)guest_program_end - (uintptr_t)guest_program;
    /* A program that cannot be read is non-dumpable, which keeps the workload from its pipes. */
    OWNED_FD int program = seal_program("agentsbx-files", guest_program, size, 0111);
    OWNED_FD int errors = memfd_create("errors", MFD_CLOEXEC);
    int to[2], from[2];
    string_list words;

    command.args = words_join(WORDS(fd_path(GUEST_PROGRAM_FD, NULL)), command.args);
    if (program < 0 || command_words(id, &command, WORDS("--preserve-fds=3"), &words) < 0)
        return -1;
    if (errors < 0 || pipe2(to, O_CLOEXEC) < 0 || pipe2(from, O_CLOEXEC) < 0)
        return error_errno("make the pipes of a file call");

    const int given[] = {-1, -1, errors, program, to[0], from[1]};
    *link = (struct guest_link){call_spawn_with(words, given, ARRAY_SIZE(given)), to[1], from[0],
                                fd_take(&errors)};
    close(to[0]);
    close(from[1]);
    if (link->call > 0)
        return 0;
    guest_close(link);
    return -1;
}

/* The call's exit code. */
static int await_call(struct guest_link *link)
{
    int status = 0;

    fd_close(&link->to);
    fd_close(&link->from);
    if (link->call > 0) {
        OWNED_FD int process = process_pidfd(link->call);

        /* The sandbox may be frozen. */
        if (process < 0 || fd_wait_readable(process, CLOSE_MILLISECONDS) <= 0)
            kill(link->call, SIGKILL);
        process_reap(link->call, &status);
    }
    link->call = 0;
    return process_exit_code(status);
}

void guest_close(struct guest_link *link)
{
    struct error cause = error_save();

    await_call(link);
    fd_close(&link->errors);
    error_restore(&cause);
}

/* The guest never ran or was killed, and the runtime has said why. */
static int explain_silence(struct guest_link *link)
{
    struct reply reply = {.exit_code = await_call(link), .out = ""};

    reply.err = file_read_back(link->errors, ERRORS_LIMIT, NULL);
    if (text_empty(reply.err))
        return error_new("the file call was ended with code %d", reply.exit_code);
    return call_failure(&reply);
}

static int take_error(const struct envelope *message)
{
    string_list fields = envelope_fields(message);
    uint64_t number;

    if (fields.count != 2 || text_to_uint(fields.items[0], EHWPOISON, &number) < 0)
        return error_new("the file call failed without a reason");
    error_new("%s", text_printable(fields.items[1]));
    return error_renumber((int)number);
}

int guest_next(struct guest_link *link, struct envelope *message)
{
    int result = 0;

    if (envelope_receive(link->from, GUEST_MESSAGE_LIMIT, message) < 0)
        result = error_number() == EPIPE ? explain_silence(link) : -1;
    else if (message->kind == GUEST_ERROR)
        result = take_error(message);
    else if (message->kind != GUEST_DONE)
        return 1;
    guest_close(link);
    return result;
}

int file_entry_parse(const struct envelope *message, struct file_entry *entry)
{
    string_list fields = envelope_fields(message);
    const char **field = fields.items;
    uint64_t mode, target_mode;

    if (message->kind != GUEST_ENTRY || (fields.count != ENTRY_MODE && fields.count < ENTRY_FIELDS))
        return error_new("the file call gave a malformed entry");
    *entry = (struct file_entry){field[ENTRY_PATH], field[ENTRY_EVENT], field[ENTRY_NAME],
                                 .exists = fields.count > ENTRY_MODE};
    if (!entry->exists)
        return 0;
    if (text_to_uint(field[ENTRY_MODE], UINT16_MAX, &mode) < 0 ||
        text_to_uint(field[ENTRY_TARGET_MODE], UINT16_MAX, &target_mode) < 0 ||
        text_to_int(field[ENTRY_SIZE], 0, INT64_MAX, &entry->size) < 0 ||
        text_to_int(field[ENTRY_MODIFIED], 0, INT64_MAX, &entry->modified) < 0)
        return error_new("the file call gave a malformed entry");
    entry->mode = (mode_t)mode;
    entry->target_mode = (mode_t)target_mode;
    entry->owner = field[ENTRY_OWNER];
    entry->group = field[ENTRY_GROUP];
    entry->target = field[ENTRY_TARGET];
    entry->metadata = (string_list){field + ENTRY_FIELDS, (fields.count - ENTRY_FIELDS) & ~1UL, 0};
    return 0;
}
