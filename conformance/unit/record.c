#include <setjmp.h>
#include <stdarg.h>
#include <stddef.h>
#include <stdint.h>
#include <stdlib.h>
#include <string.h>
#include <unistd.h>

#include <cmocka.h>

#include "base/arena.h"
#include "base/file.h"
#include "base/process.h"
#include "base/text.h"
#include "record/audit.h"
#include "record/store.h"

static int make_folder(void **state)
{
    *state = mkdtemp(arena_printf("%s/records.XXXXXX", getenv("TMPDIR") ?: "/tmp"));
    return *state ? 0 : -1;
}

static int remove_folder(void **state)
{
    return dir_remove(AT_FDCWD, *state);
}

static void add_finished(const char *records, const char *id)
{
    int file = record_begin(records, id, false, json_string("lost"));

    assert_int_equal(record_finish(&file, json_string(id)), 0);
}

static void pruning_takes_the_oldest_and_spares_the_running(void **state)
{
    int running = record_begin(*state, "running", false, json_string("lost"));

    add_finished(*state, "old");
    add_finished(*state, "new");
    record_prune(*state, 1);
    assert_null(record_of_container(*state, "old"));
    assert_string_equal(record_of_container(*state, "new")->text, "new");
    assert_int_equal(record_finish(&running, json_string("done")), 0);
    assert_string_equal(record_of_container(*state, "running")->text, "done");
}

static void a_torn_last_line_leaves_the_first(void **state)
{
    int file = record_begin(*state, "torn", false, json_string("lost"));

    assert_int_equal(write(file, "{\"ver", 5), 5);
    close(file);
    assert_string_equal(record_of_container(*state, "torn")->text, "lost");
}

static size_t count_entries(const char *records, const char *name, size_t skipped)
{
    const char *text = file_read(AT_FDCWD, arena_printf("%s/%s", records, name),
                                 2 * (size_t)AUDIT_SIZE_LIMIT, NULL);

    assert_non_null(text);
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
    assert_int_equal(count_entries(*state, "audit.1.jsonl", FILLED) +
                         count_entries(*state, "audit.jsonl", 0),
                     WRITERS * LINES);
}

#define IN_FOLDER(test) cmocka_unit_test_setup_teardown(test, make_folder, remove_folder)

int main(void)
{
    const struct CMUnitTest tests[] = {
        IN_FOLDER(pruning_takes_the_oldest_and_spares_the_running),
        IN_FOLDER(a_torn_last_line_leaves_the_first),
        IN_FOLDER(many_writers_lose_no_line_while_the_log_turns_over),
    };

    return cmocka_run_group_tests(tests, NULL, NULL);
}
