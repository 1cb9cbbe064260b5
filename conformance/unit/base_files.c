/* Files, safe paths, descriptors and processes. Each test has a folder with "root" and "outside".
 */
#include <signal.h>
#include <stdlib.h>
#include <sys/socket.h>
#include <sys/stat.h>
#include <sys/wait.h>
#include <unistd.h>

#include "base/fd.h"
#include "base/file.h"
#include "base/mountinfo.h"
#include "base/process.h"
#include "base/safepath.h"
#include "base/text.h"
#include "test.h"

static char *folder;
static int root;

static void put(const char *path, const char *text)
{
    assert_ok(file_replace(AT_FDCWD, path, text, strlen(text), 0600));
}

static const char *names_in(const char *path)
{
    string_list names;

    assert_ok(dir_list(AT_FDCWD, path, &names));
    return text_join(names, " ");
}

static int make_folder(__attribute__((unused)) void **state)
{
    folder = mkdtemp(arena_strdup("/tmp/agentsbx-unit-XXXXXX"));
    if (!folder || chdir(folder) < 0 || mkdir("outside", 0700) < 0)
        return -1;
    put("outside/secret", "secret");
    root = dir_make(AT_FDCWD, "root", 0700);
    return root < 0 ? -1 : 0;
}

static int remove_folder(__attribute__((unused)) void **state)
{
    fd_close(&root);
    return chdir("/") < 0 ? -1 : dir_remove(AT_FDCWD, folder);
}

TEST(no_link_or_dot_leads_out_of_the_root)
{
    static const char *const paths[] = {"../outside/secret", "relative/secret", "absolute/secret"};

    assert_ok(symlink("../outside", "root/relative"));
    assert_ok(symlink(arena_printf("%s/outside", folder), "root/absolute"));
    FOR_EACH_IN_ARRAY(path, paths) {
        assert_refused(safepath_open(root, *path, O_RDONLY), "no such file or directory");
        OWNED_FD int made = safepath_make(root, arena_printf("%s.new", *path), S_IFREG);
        assert_ok(made);
    }
    assert_string_equal(names_in("outside"), "secret");
    assert_string_equal(names_in("root/outside"), "secret.new");
    assert_string_equal(names_in(arena_printf("root%s/outside", folder)), "secret.new");
}

TEST(magic_links_and_loops_are_refused)
{
    OWNED_FD int host = open("/", O_PATH | O_CLOEXEC);

    assert_int_equal(safepath_open(host, "/proc/self/cwd/outside", O_PATH), -1);
    assert_ok(symlink("loop", "root/loop"));
    assert_refused(safepath_make(root, "loop/folder", S_IFDIR), "symbolic links");
}

TEST(only_a_regular_file_within_its_limit_is_read)
{
    OWNED_FD int proc = open("/proc", O_PATH | O_CLOEXEC);

    put("root/file", "12345");
    assert_ok(mkfifo("root/fifo", 0600));
    assert_string_equal(safepath_read(proc, root, "/file", 5), "12345");
    assert_null(safepath_read(proc, root, "/file", 4));
    assert_int_equal(error_number(), EFBIG);
    assert_null(safepath_read(proc, root, "/fifo", 5));
    assert_null(file_read(AT_FDCWD, "/dev/zero", 100000, NULL));
}

TEST(a_replace_that_fails_leaves_no_draft)
{
    put("outside/secret", "new");
    assert_string_equal(file_read(AT_FDCWD, "outside/secret", 10, NULL), "new");
    assert_refused(file_replace(AT_FDCWD, "root", "x", 1, 0600), "write root");
    assert_string_equal(names_in("."), "outside root");
}

TEST(removing_a_tree_follows_no_link)
{
    OWNED_FD int deep = dir_make(root, "a/b/c", 0700);

    assert_ok(symlinkat(arena_printf("%s/outside", folder), deep, "link"));
    assert_ok(dir_remove(root, "a"));
    assert_ok(dir_remove(root, "a"));
    assert_string_equal(names_in("root"), "");
    assert_string_equal(names_in("outside"), "secret");
}

TEST(descriptors_pass_over_a_socket_with_a_long_path)
{
    const char *deep = arena_printf("root/%0200d", 0), *path = arena_printf("%s/socket", deep);
    int received[2];
    char word[8] = "";

    assert_ok(mkdir(deep, 0700));
    OWNED_FD int server = socket_bind(AT_FDCWD, path, SOCK_DGRAM);
    OWNED_FD int client = socket_connect(AT_FDCWD, path, SOCK_DGRAM);
    assert_ok(fd_send(client, "word", 4, &root, 1));
    assert_int_equal(fd_receive(server, word, sizeof(word), received, 2), 4);
    assert_string_equal(word, "word");
    assert_int_equal(fcntl(received[0], F_GETFD), FD_CLOEXEC);
    assert_int_equal(received[1], -1);
    fd_close(&received[0]);
}

TEST(closing_others_spares_those_listed)
{
    const int kept[] = {903, -1, 901};

    for (int fd = 899; fd <= 904; fd++)
        assert_ok(dup2(root, fd));
    assert_ok(fd_close_others(900, kept, ARRAY_SIZE(kept)));
    for (int fd = 899; fd <= 904; fd++)
        assert_int_equal(close(fd) == 0, fd % 2);
}

TEST(mountinfo_is_unescaped_and_may_lack_a_source)
{
    mountinfo_list mounts;

    put("table", "1 0 0:1 /a /with\\040space ro,nosuid shared:1 master:2 - overlay  "
                 "rw,upperdir=/x\\054y\n2 1 0:2 / /b rw - tmpfs tmpfs rw\n");
    assert_ok(mountinfo_read(AT_FDCWD, "table", &mounts));
    assert_int_equal(mounts.count, 2);
    assert_string_equal(mounts.items[0].point, "/with space");
    assert_string_equal(mounts.items[0].type, "overlay");
    assert_string_equal(mounts.items[0].super_options.items[1], "upperdir=/x,y");
    assert_true(mounts.items[0].shared && !mounts.items[1].shared);
    put("table", "1 0 0:1 / /\n");
    assert_refused(mountinfo_read(AT_FDCWD, "table", &mounts), "table");
}

TEST(a_process_is_known_by_its_start_time_until_it_ends)
{
    struct process_id id;
    int status;
    pid_t child = fork();

    if (child == 0)
        _exit(pause());
    assert_ok(process_identify(child, &id));
    OWNED_FD int pidfd = process_open(id);
    int impostor = process_open((struct process_id){child, id.start_time + 1});
    kill(child, SIGKILL);
    assert_int_equal(impostor, -1);
    assert_ok(pidfd);
    assert_int_equal(fd_wait_readable(pidfd, -1), 1);
    assert_int_equal(process_open(id), -1);
    assert_int_equal(error_number(), ESRCH);
    assert_ok(process_reap(child, &status));
    assert_int_equal(process_exit_code(status), 137);
}

#define IN_A_FOLDER(test) cmocka_unit_test_setup_teardown(test, make_folder, remove_folder)

int main(void)
{
    const struct CMUnitTest tests[] = {
        IN_A_FOLDER(no_link_or_dot_leads_out_of_the_root),
        IN_A_FOLDER(magic_links_and_loops_are_refused),
        IN_A_FOLDER(only_a_regular_file_within_its_limit_is_read),
        IN_A_FOLDER(a_replace_that_fails_leaves_no_draft),
        IN_A_FOLDER(removing_a_tree_follows_no_link),
        IN_A_FOLDER(descriptors_pass_over_a_socket_with_a_long_path),
        IN_A_FOLDER(closing_others_spares_those_listed),
        IN_A_FOLDER(mountinfo_is_unescaped_and_may_lack_a_source),
        IN_A_FOLDER(a_process_is_known_by_its_start_time_until_it_ends),
    };

    return cmocka_run_group_tests(tests, NULL, NULL);
}
