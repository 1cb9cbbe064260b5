#!/usr/bin/env bats
# Everyday tools in a real Debian root. Each script of ordinary/ must work under both levels, with
# no notice and no warning.
# bats file_tags=own,root

load ../lib/harness

setup_file() {
    DEBIAN_ROOT=$("$BATS_TEST_DIRNAME/make-debian-root") ||
        fail "the tests have no network: run make debian-root first"
    export DEBIAN_ROOT
}

setup() {
    harness_setup
    mkdir upper overlay debian
    host_mount -t overlay -o "lowerdir=$DEBIAN_ROOT,upperdir=$WORK/upper,workdir=$WORK/overlay" \
        overlay "$WORK/debian"
    config --arg root "$WORK/debian" '.root.path = $root | .process.cwd = "/tmp"
        | .process.env = ["PATH=/usr/local/bin:/usr/sbin:/usr/bin"]'
    add_capabilities CAP_{FSETID,SETFCAP,SETPCAP,SYS_CHROOT,AUDIT_WRITE,MKNOD,NET_RAW}
    add_mount tmpfs shm /dev/shm nosuid noexec nodev mode=1777 size=65536k
    cp -r "$BATS_TEST_DIRNAME/ordinary" debian/opt/
    chmod -R a+rX debian/opt
}

# works_under LEVEL SCRIPT LINE...: it prints these lines and nothing else.
works_under() {
    workload "/opt/ordinary/$2"
    PROFILE=$1 run -0 sbx_run
    assert_lines "${@:3}"
}

# strict goes first, since it leaves the root as it was. Only its deadline is lifted, for the sake of
# a loaded machine.
works() {
    SBX_FLAGS=(--set timeout=none)
    works_under strict "$@"
    SBX_FLAGS=()
    works_under standard "$@"
}

@test "Python: threads, asyncio, multiprocessing and numpy" {
    works concurrency.py 'threads 4950' 'asyncio echo' 'fork 285' 'spawn 285' 'numpy 27000000'
}

@test "Python: a venv with an offline pip install" {
    deadline $((TEST_SECONDS * 3))
    works venv.sh 'hello from a wheel'
}

@test "node and npm" {
    deadline $((TEST_SECONDS * 2))
    works npm.sh 'worker 42' 'hello over loopback'
}

@test "git commits and clones" {
    works git.sh 'first commit'
}

@test "gcc builds a program in /tmp, which runs alone, under gdb and under strace" {
    works debug.sh 'answer 42' '$1 = 21' 'write(1, "answer 42\n", 10) = 10'
}

@test "dpkg installs a package with a set-id file under standard" {
    works_under standard dpkg.sh 'installed for greeter' '6755 root:shadow'
}

@test "it does so under try too, beside a workspace where no such file can be made" {
    mkdir project
    PROFILE=standard SBX_FLAGS=(--set root=ephemeral)
    run -0 --separate-stderr sbx try --rootfs debian --workspace project -- sh -c \
        'cd /tmp && /opt/ordinary/dpkg.sh && cp -p /usr/local/bin/owned-id /workspace'
    assert_lines 'installed for greeter' '6755 root:shadow'
    assert_equal "$(stat -c %a project/owned-id)" 755
    assert_equal "$(grep -c . <<<"$stderr")" 1
}
