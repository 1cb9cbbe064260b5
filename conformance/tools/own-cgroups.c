/* own-cgroups NAME COMMAND...
 * Runs the command in private mount and cgroup namespaces, where a new cgroup is the root of every
 * hierarchy, so that no path, absolute or default, leads to a cgroup of the host's. Removes that
 * cgroup afterwards. On v1 it lies below our own; on v2, where a cgroup with processes can pass on
 * no controller, it lies at the top, and the command runs in its child "runner". */
#include <fcntl.h>
#include <ftw.h>
#include <limits.h>
#include <mntent.h>
#include <sched.h>
#include <signal.h>
#include <stdbool.h>
#include <sys/mount.h>
#include <sys/stat.h>
#include <sys/wait.h>

#include "tool.h"

static struct tree {
    char mount[256], parent[PATH_MAX];
    int folder;
} trees[32];
static size_t tree_count;
static bool unified;

static void put(int folder, const char *file, const char *text)
{
    int fd = MUST(openat(folder, file, O_WRONLY | O_CLOEXEC));

    if (write(fd, text, strlen(text)) < 0)
        err(1, "write %s to %s", text, file);
    close(fd);
}

/* Empty if the file is missing. Valid until the next call. */
static char *get(int folder, const char *file)
{
    static char text[8192];
    int fd = openat(folder, file, O_RDONLY | O_CLOEXEC);

    text[0] = '\0';
    if (fd >= 0) {
        text[MUST(read(fd, text, sizeof(text) - 1))] = '\0';
        close(fd);
    }
    return text;
}

static const char *own_path(const struct mntent *mount)
{
    for (char *lines = get(AT_FDCWD, "/proc/self/cgroup"); lines && *lines;) {
        char *line = strsep(&lines, "\n");

        strsep(&line, ":");
        char *controllers = strsep(&line, ":");
        if (strcmp(mount->mnt_type, "cgroup2") == 0 ? !*controllers
                                                    : *controllers && hasmntopt(mount, controllers))
            return line;
    }
    errx(1, "we have no cgroup in %s", mount->mnt_dir);
}

static void find_trees(void)
{
    FILE *mounts = setmntent("/proc/self/mounts", "re");

    for (struct mntent *mount; (mount = getmntent(mounts)) && tree_count < 32;) {
        if (strncmp(mount->mnt_type, "cgroup", 6) != 0 ||
            strncmp(mount->mnt_dir, "/sys/fs/cgroup", 14) != 0)
            continue;
        struct tree *tree = &trees[tree_count++];

        unified = strcmp(mount->mnt_dir, "/sys/fs/cgroup") == 0;
        snprintf(tree->mount, sizeof(tree->mount), "%s", mount->mnt_dir);
        snprintf(tree->parent, sizeof(tree->parent), "%s%s", mount->mnt_dir,
                 unified ? "" : own_path(mount));
    }
    endmntent(mounts);
}

static void pass_on_controllers(int folder)
{
    char request[64];

    for (char *names = get(folder, "cgroup.controllers"); names && *names > ' ';) {
        snprintf(request, sizeof(request), "+%s", strsep(&names, " \n"));
        put(folder, "cgroup.subtree_control", request);
    }
}

static void make(struct tree *tree, const char *name)
{
    int parent = MUST(open(tree->parent, O_DIRECTORY | O_CLOEXEC));

    MUST(mkdirat(parent, name, 0755));
    tree->folder = MUST(openat(parent, name, O_DIRECTORY | O_CLOEXEC));
    if (unified) {
        pass_on_controllers(parent);
    } else if (*get(parent, "cpuset.cpus")) {
        put(tree->folder, "cpuset.cpus", get(parent, "cpuset.cpus"));
        put(tree->folder, "cpuset.mems", get(parent, "cpuset.mems"));
    }
    close(parent);
}

static void enter(const char *name)
{
    char path[PATH_MAX + NAME_MAX];

    MUST(unshare(CLONE_NEWNS));
    MUST(mount(NULL, "/", NULL, MS_REC | MS_PRIVATE, NULL));
    for (struct tree *tree = trees; tree < trees + tree_count; tree++) {
        put(tree->folder, "cgroup.procs", "0");
        snprintf(path, sizeof(path), "%.4000s/%s", tree->parent, name);
        int subtree = MUST(open_tree(AT_FDCWD, path, OPEN_TREE_CLONE | OPEN_TREE_CLOEXEC));
        MUST(umount2(tree->mount, MNT_DETACH));
        MUST(move_mount(subtree, "", AT_FDCWD, tree->mount, MOVE_MOUNT_F_EMPTY_PATH));
    }
    MUST(unshare(CLONE_NEWCGROUP));
    if (unified) {
        MUST(mkdirat(trees->folder, "runner", 0755));
        put(trees->folder, "runner/cgroup.procs", "0");
        pass_on_controllers(trees->folder);
    }
}

static int remove_cgroup(const char *path, const struct stat *status, int kind, struct FTW *place)
{
    (void)status;
    (void)place;
    if (kind == FTW_DP && rmdir(path) < 0)
        warn("remove %s", path);
    return 0;
}

int main(int argc, char **argv)
{
    char path[PATH_MAX + NAME_MAX];
    int status;

    if (argc < 3)
        errx(2, "usage: own-cgroups NAME COMMAND...");
    find_trees();
    for (struct tree *tree = trees; tree < trees + tree_count; tree++)
        make(tree, argv[1]);

    pid_t child = MUST(fork());
    if (child == 0) {
        enter(argv[1]);
        MUST(execvp(argv[2], argv + 2));
    }
    /* Ctrl-C reaches the command as well, and we must outlive it to clean up. */
    signal(SIGINT, SIG_IGN);
    signal(SIGTERM, SIG_IGN);
    MUST(waitpid(child, &status, 0));
    for (struct tree *tree = trees; tree < trees + tree_count; tree++) {
        snprintf(path, sizeof(path), "%.4000s/%s", tree->parent, argv[1]);
        nftw(path, remove_cgroup, 16, FTW_DEPTH | FTW_PHYS);
    }
    return WIFEXITED(status) ? WEXITSTATUS(status) : 128 + WTERMSIG(status);
}
