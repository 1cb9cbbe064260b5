#include <setjmp.h>
#include <stdarg.h>
#include <stddef.h>
#include <stdint.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <sys/prctl.h>
#include <sys/wait.h>
#include <unistd.h>

#include <cmocka.h>

#include "base/arena.h"
#include "base/file.h"
#include "base/process.h"
#include "base/text.h"
#include "record/audit.h"
#include "record/audit_archive.h"
#include "record/history.h"
#include "record/prune.h"
#include "record/store.h"

#define CREATED "2026-01-01T00:00:00.000000000Z"

static int make_folder(void **state)
{
    *state = mkdtemp(arena_printf("%s/records.XXXXXX", getenv("TMPDIR") ?: "/tmp"));
    return *state ? 0 : -1;
}

static int remove_folder(void **state)
{
    return dir_remove(AT_FDCWD, *state);
}

static struct json *record_with(const char *reason)
{
    struct json *record = json_new(JSON_OBJECT);

    json_set(record, "reason", json_string(reason));
    return record;
}

static const char *folder_of(const char *records, const char *id)
{
    return record_folder(records, id, CREATED);
}

/* Its state is the file RECORDS/ID, which the test may make. */
static int begin_main(const char *records, const char *id)
{
    int file = record_begin(record_new_main_path(folder_of(records, id)),
                            arena_printf("%s/%s", records, id), record_with("lost"));

    assert_true(file >= 0);
    return file;
}

static int begin_exec(const char *records, const char *id, int number)
{
    const char *exec_id = arena_printf("exec-%016x", number);
    int file =
        record_begin(record_exec_path(folder_of(records, id), exec_id), NULL, record_with("lost"));

    assert_true(file >= 0);
    return file;
}

static void finish(int file, const char *reason)
{
    assert_int_equal(record_finish(&file, record_with(reason)), 0);
}

static void add_sandbox(const char *records, const char *id, int execs)
{
    finish(begin_main(records, id), id);
    for (int number = 0; number < execs; number++)
        finish(begin_exec(records, id, number), arena_printf("%d", number));
}

/* Of its main record, or "" if there is none. */
static const char *reason_of(const char *records, const char *id)
{
    struct history history;
    const struct json *record =
        history_find(records, id, &history) < 0 ? NULL : history_main(&history, false);

    return record ? json_get(record, "reason")->text : "";
}

static bool has_exec(const char *records, const char *id, int number)
{
    struct history history;

    assert_int_equal(history_find(records, id, &history), 0);
    return history_exec(&history, arena_printf("exec-%016x", number), false);
}

static void the_oldest_deleted_sandboxes_go_first(void **state)
{
    int running = begin_main(*state, "a-running");

    assert_int_equal(file_replace(AT_FDCWD, arena_printf("%s/b-asleep", (char *)*state), CREATED,
                                  strlen(CREATED), 0600),
                     0);
    add_sandbox(*state, "b-asleep", 1);
    add_sandbox(*state, "c-deleted", 1);
    add_sandbox(*state, "d-newest", 1);
    prune_records(*state, &(struct prune_limits){1, 1 << 30, 1 << 30});
    finish(running, "done");
    assert_string_equal(reason_of(*state, "a-running"), "done");
    assert_string_equal(reason_of(*state, "b-asleep"), "b-asleep");
    assert_string_equal(reason_of(*state, "c-deleted"), "");
    assert_string_equal(reason_of(*state, "d-newest"), "d-newest");
}

static void assert_only_the_busy_one_loses(const char *records, struct prune_limits limits)
{
    add_sandbox(records, "quiet", 5);

    int running = begin_exec(records, "busy", 1000);
    add_sandbox(records, "busy", 200);
    prune_records(records, &limits);
    finish(running, "done");
    assert_true(has_exec(records, "quiet", 0));
    assert_string_equal(reason_of(records, "quiet"), "quiet");
    assert_false(has_exec(records, "busy", 0));
    assert_true(has_exec(records, "busy", 199));
    assert_true(has_exec(records, "busy", 1000));
    assert_string_equal(reason_of(records, "busy"), "busy");
}

static void a_sandbox_over_its_own_limit_loses_its_oldest(void **state)
{
    assert_only_the_busy_one_loses(*state, (struct prune_limits){10, 400 << 10, 1 << 30});
}

static void in_a_full_store_the_largest_gives_way(void **state)
{
    assert_only_the_busy_one_loses(*state, (struct prune_limits){10, 1 << 30, 400 << 10});
}

static void a_torn_last_line_leaves_the_first(void **state)
{
    int file = begin_main(*state, "torn");

    assert_int_equal(write(file, "{\"ver", 5), 5);
    close(file);
    assert_string_equal(reason_of(*state, "torn"), "lost");
}

static void add_entries(const char *records, const char *id, int count)
{
    for (int number = 0; number < count; number++)
        assert_int_equal(audit_write(records, audit_entry(id, arena_printf("event-%d.", number))),
                         0);
}

static const char *turn_over(const char *records, uint64_t limit)
{
    assert_int_equal(
        rename(arena_printf("%s/audit.jsonl", records), arena_printf("%s/audit.1.jsonl", records)),
        0);
    assert_int_equal(audit_archive(records, limit), 0);
    return file_read(AT_FDCWD, arena_printf("%s/audit.2.jsonl", records), limit, NULL);
}

static void the_archive_drops_the_oldest_of_the_busiest(void **state)
{
    add_entries(*state, "quiet", 3);
    for (int turn = 0; turn < 3; turn++) {
        add_entries(*state, "busy", 500);

        const char *archive = turn_over(*state, 10000);
        assert_non_null(archive);
        assert_non_null(strstr(archive, "\"quiet\",\"event\":\"event-0."));
        assert_null(strstr(archive, "\"busy\",\"event\":\"event-0."));
        assert_non_null(strstr(archive, "\"busy\",\"event\":\"event-499."));
    }
}

static void the_archive_of_many_small_sandboxes_keeps_the_newest(void **state)
{
    for (int number = 0; number < 2000; number++)
        add_entries(*state, arena_printf("box-%d.", number), 1);

    const char *archive = turn_over(*state, 100000);
    assert_non_null(archive);
    assert_null(strstr(archive, "box-0."));
    assert_non_null(strstr(archive, "box-1999."));
}

static size_t count_entries(const char *records, const char *name, size_t skipped)
{
    const char *text = file_read(AT_FDCWD, arena_printf("%s/%s", records, name),
                                 2 * (size_t)AUDIT_SIZE_LIMIT, NULL);

    if (!text)
        return 0;
    string_list lines = text_split(text + skipped, "\n");
    FOR_EACH(line, lines)
        assert_non_null(json_parse(*line, strlen(*line), false));
    return lines.count;
}

static void many_writers_lose_no_line_while_the_log_turns_over(void **state)
{
    enum { WRITERS = 8, LINES = 200, FILLED = AUDIT_SIZE_LIMIT - 20000 };
    pid_t writers[WRITERS];
    int status;

    assert_int_equal(audit_write(*state, audit_entry("first", "start")), 0);
    assert_int_equal(truncate(arena_printf("%s/audit.jsonl", (char *)*state), FILLED), 0);
    /* So that we can wait for the process that turns the log over. */
    assert_int_equal(prctl(PR_SET_CHILD_SUBREAPER, 1, 0, 0, 0), 0);
    FOR_EACH_IN_ARRAY(writer, writers) {
        *writer = fork();
        for (int line = 0; *writer == 0; line++)
            if (line == LINES || audit_write(*state, audit_entry("writer", "start")) < 0)
                _exit(line != LINES);
    }
    FOR_EACH_IN_ARRAY(writer, writers) {
        assert_int_equal(process_reap(*writer, &status), 0);
        assert_int_equal(status, 0);
    }
    while (wait(NULL) > 0)
        continue;
    assert_int_equal(count_entries(*state, "audit.1.jsonl", FILLED) +
                         count_entries(*state, "audit.jsonl", 0),
                     WRITERS * LINES);
}

#define IN_FOLDER(test) cmocka_unit_test_setup_teardown(test, make_folder, remove_folder)

int main(void)
{
    const struct CMUnitTest tests[] = {
        IN_FOLDER(the_oldest_deleted_sandboxes_go_first),
        IN_FOLDER(a_sandbox_over_its_own_limit_loses_its_oldest),
        IN_FOLDER(in_a_full_store_the_largest_gives_way),
        IN_FOLDER(the_archive_drops_the_oldest_of_the_busiest),
        IN_FOLDER(the_archive_of_many_small_sandboxes_keeps_the_newest),
        IN_FOLDER(a_torn_last_line_leaves_the_first),
        IN_FOLDER(many_writers_lose_no_line_while_the_log_turns_over),
    };

    return cmocka_run_group_tests(tests, NULL, NULL);
}
