/* Which paths the host's tools run unasked. */
#include "base/text.h"
#include "conformance/unit/test.h"
#include "policy/autorun.h"

static void assert_all(bool expected, const char *paths)
{
    string_list list = text_split(paths, " ");

    FOR_EACH(path, list)
        if (autorun_path(*path) != expected ||
            autorun_path(arena_printf("a/b/%s", *path)) != expected)
            fail_msg("%s", *path);
}

TEST(what_git_runs_counts_in_any_repository)
{
    assert_all(true, ".git .git/config .git/config.worktree .git/commondir .git/hooks "
                     ".git/hooks/pre-commit .GIT/Hooks/post-checkout .git/modules/lib/x/config "
                     ".git/modules/x/hooks/post-merge .git/worktrees/w/commondir .gitmodules");
    assert_all(false, ".git/HEAD .git/index .git/objects/ab/cdef .git/refs/heads/config "
                      ".git/hooks/pre-commit.sample .git/modules/x/HEAD .gitignore .github/x.yml "
                      "config hooks/pre-commit my.git");
}

TEST(settings_of_editors_agents_and_shells_count)
{
    assert_all(true, ".envrc .vscode .vscode/tasks.json .idea/workspace.xml .mcp.json .bashrc "
                     ".claude/settings.json x.code-workspace .config/fish/config.fish .ssh/rc");
    assert_all(false, "envrc .envrc.example .vscode-test/x src/main.c .config .config/other "
                      "Makefile package.json .env");
}

int main(void)
{
    const struct CMUnitTest tests[] = {
        cmocka_unit_test(what_git_runs_counts_in_any_repository),
        cmocka_unit_test(settings_of_editors_agents_and_shells_count),
    };

    return cmocka_run_group_tests(tests, NULL, NULL);
}
