# The classes of escape that other runtimes have shipped. Each test has a throwaway root, and a folder
# of canaries outside it that must stay as it is.
# bats file_tags=own,root

load ../lib/harness

setup() {
    harness_setup
    HOST=$WORK/host
    mkdir "$HOST"
    echo secret >"$HOST/canary"
    CANARIES=$(describe_canaries)
}

describe_canaries() {
    find "$HOST" -printf '%p %y %m %U %s\n' | sort
}

assert_canaries_untouched() {
    assert_equal "$(describe_canaries)" "$CANARIES"
}

# link_in_root PATH TARGET
link_in_root() {
    rm -rf "${ROOTFS:?}$1"
    ln -s "$2" "$ROOTFS$1"
}

without_mount() {
    config ".mounts |= map(select(.destination | startswith(\"$1\") | not))"
}

@test "a mount target that links out of the root lands inside it" {
    link_in_root /absolute "$HOST"
    link_in_root /relative ../../host
    link_in_root /file "$HOST/made"
    add_mount tmpfs tmpfs /absolute/a/b
    add_mount tmpfs tmpfs /relative/c
    add_mount tmpfs tmpfs /../../host/d
    add_mount bind /etc/passwd /file bind
    workload grep -c -e " $HOST/a/b " -e ' /host/c ' -e ' /host/d ' -e " $HOST/made " /proc/mounts
    run -0 sbx_run
    assert_lines 4
    assert_canaries_untouched
}

@test "a /dev that links out of the root gets its nodes inside it" {
    without_mount /dev
    link_in_root /dev "$HOST"
    touch "$HOST/ptmx"
    CANARIES=$(describe_canaries)
    config '.linux.devices = [{path: "/dev/extra/one", type: "c", major: 1, minor: 3}]'
    workload test -c /dev/null -a -c /dev/extra/one
    run -0 sbx_run
    assert_canaries_untouched
}

@test "tmpcopyup copies a link, not what it points to" {
    mkdir "$ROOTFS/data"
    ln -s "$HOST/canary" "$ROOTFS/data/link"
    link_in_root /linked "$HOST"
    add_mount tmpfs tmpfs /data tmpcopyup
    add_mount tmpfs tmpfs /linked tmpcopyup
    workload_sh 'readlink /data/link; cat /data/* /linked/* 2>/dev/null || true'
    run -0 sbx_run
    assert_lines "$HOST/canary"
}

@test "a target that is swapped for a link during the mount never leads out" {
    mkdir -p volume/folder
    ln -s "$HOST" volume/link
    background payload swap volume/folder volume/link >swapper
    local swapper=$!
    await text swapper ready
    add_mount bind "$WORK/volume" /volume rbind
    for number in {1..40}; do
        add_mount bind /etc/passwd "/volume/folder/$number/file" bind
    done
    workload echo ran
    # Since its target keeps changing, a run may fail, but only at one of those mounts.
    for number in {1..15}; do
        run sbx_run
        if ((status == 0)); then assert_lines ran; else assert_error 'mount /volume/folder/'; fi
    done
    kill "$swapper"
    await exit "$swapper"
    run -0 sbx_run
    assert_lines ran
    assert_canaries_untouched
}

@test "a /proc or /sys that is a link is refused" {
    for folder in /proc /sys; do
        link_in_root "$folder" /mnt
        run sbx_run
        assert_error "mount $folder" 'symbolic link'
        rm "$ROOTFS$folder"
    done
}

@test "nothing is mounted over /proc or inside it, even through a link" {
    link_in_root /innocent /proc/sys/kernel
    for target in /proc /proc/sys/kernel /innocent; do
        reset_config
        add_mount tmpfs tmpfs "$target"
        run sbx_run
        assert_error "mount $target" /proc
    done
}

@test "a sysctl goes to the kernel, not to the image's own /proc" {
    without_mount /proc
    mkdir -p "$ROOTFS/proc/sys/kernel"
    echo untouched >"$ROOTFS/proc/sys/kernel/shmmni"
    add_mount proc proc /mnt
    config '.linux.sysctl = {"kernel.shmmni": "77"}'
    workload cat /proc/sys/kernel/shmmni /mnt/sys/kernel/shmmni
    run -0 sbx_run
    assert_lines untouched 77
}

@test "a /dev/null that is not the null device masks nothing" {
    add_mount bind "$HOST/canary" /dev/null bind
    config '.linux.maskedPaths = ["/proc/keys"]'
    run sbx_run
    assert_error 'not the null device'
}

@test "a terminal comes from no file but the container's own devpts" {
    without_mount /dev/pts
    add_mount bind "$HOST" /dev/pts bind
    mknod "$HOST/ptmx" c 1 3
    config '.process.terminal = true'
    run sbx_run </dev/null
    assert_error 'needs a devpts mount'
}

@test "no descriptor of the runtime's can become the working directory or lead to the program" {
    cp "$ROOTFS/bin/busybox" "$HOST/true"
    start_idle
    for fd in {3..12}; do
        run sbx exec --cwd "/proc/self/fd/$fd" "$ID" true 7<"$HOST"
        assert_error 'chdir to cwd'
    done
    run sbx exec "$ID" /proc/self/fd/7/true 7<"$HOST"
    assert_error 'no such file'
    run -0 sbx exec "$ID" ls /proc/self/fd 7<"$HOST"
    assert_lines 0 1 2 3
    # Not even one that the workload is given.
    run sbx exec --cwd /proc/self/fd/0 "$ID" true <"$HOST"
    assert_error 'chdir to cwd'
}

# The victim waits for its start as the runtime's binary, in the pid namespace of the attacker.
# bats test_tags=off
@test "a container with every capability cannot write to the runtime's binary" {
    local attacker=$ID fifo=$ROOTFS/go denial
    cp "$AGENTSBX" agentsbx
    mkfifo "$fifo"
    add_capabilities CAP_SYS_PTRACE CAP_SYS_ADMIN
    start_idle
    set_namespace pid "/proc/$PID/ns/pid"
    use_id "$ID-victim"
    for denial in swapon mount_setattr; do
        SBX_WRAPPER=(deny-syscall "$denial")
        AGENTSBX=$WORK/agentsbx sbx_create
        SBX_WRAPPER=()
        sbx_background exec "$attacker" payload overwrite \
            "$(awk '/^NSpid/ { print $NF }' "/proc/$PID/status")" /go >"$denial"
        await text "$denial" holding
        sbx delete --force "$ID"
        await exit "$PID"
        echo >"$fifo"
        wait "$!"
        assert_equal "$(<"$denial")" $'holding\nrefused'
        cmp agentsbx "$AGENTSBX"
    done
}

# bats test_tags=off
@test "a container cannot look into a process that is still the runtime" {
    local attacker=$ID
    start_idle
    set_namespace pid "/proc/$PID/ns/pid"
    use_id "$ID-victim"
    sbx_create
    run sbx exec "$attacker" ls "/proc/$(awk '/^NSpid/ { print $NF }' "/proc/$PID/status")/root/"
    assert_error 'Permission denied'
}

@test "an odd user id is an error and never root" {
    start_idle
    for user in 4294967295 4294967296 18446744073709551616 -1 +0 0x0 1e3 root '1000 ' :0 1000:; do
        run sbx exec --user "$user" "$ID" id -u
        assert_error --user
    done
    # A number stays a number, whatever the image calls its users.
    echo '1000:x:0:0::/:/bin/sh' >>"$ROOTFS/etc/passwd"
    run -0 sbx exec --user 1000 "$ID" id -u
    assert_lines 1000
    for user in 4294967295 4294967296 -1 0.5 '"0"'; do
        config ".process.user.uid = $user"
        run sbx create --bundle "$BUNDLE" "$ID-odd"
        assert_error process.user.uid
    done
}

@test "a NUL in a string cannot cut it short" {
    config '.mounts += [{destination: "/mnt\u0000/x", type: "tmpfs"}]'
    run sbx_run
    assert_error destination '\u0000'
}

@test "exec drops privilege exactly as create does, whatever the runtime inherited" {
    local sets=(grep -E '^(Cap|NoNewPrivs|Groups)' /proc/self/status)
    SBX_WRAPPER=(setpriv --inh-caps +chown --ambient-caps +chown --groups 4242)
    workload "${sets[@]}"
    run -0 sbx_run
    local created=$output
    assert_contains "$created" $'CapInh:\t0000000000000000' $'CapAmb:\t0000000000000000'
    assert_lacks "$created" 4242
    start_idle
    run -0 sbx exec "$ID" "${sets[@]}"
    assert_equal "$output" "$created"
}

@test "a container sees its own cgroup alone, read-only" {
    start_idle
    use_id "$ID-neighbour"
    add_mount cgroup cgroup /sys/fs/cgroup ro
    workload_sh 'find /sys/fs/cgroup -type d -name "*test*"
        for folder in /sys/fs/cgroup /sys/fs/cgroup/*/; do mkdir "$folder/mine" 2>/dev/null && echo made; done
        cat /sys/fs/cgroup/cgroup.procs /sys/fs/cgroup/pids/cgroup.procs 2>/dev/null | grep -cx 1'
    run -0 sbx_run
    assert_lines 1
}
