#!/usr/bin/env bats
# What only gVisor has, and the parts of the core that one isolation is enough to show.
# shellcheck disable=SC2016,SC2154 # the sandbox's variables; bats' run sets stderr

load isolation

# part NAME: prints the pid of the sandbox's first host process with that name or argv[0].
part() {
    local pid
    for pid in $(descendants "$PID"); do
        [[ $(tr '\0' ' ' <"/proc/$pid/cmdline") != ?(/)"$1 "* ]] || { echo "$pid" && return; }
    done
    return 1
}

# field PID NAME: of its status.
field() {
    awk -v name="$2:" '$1 == name { print $2 }' "/proc/$1/status"
}

use_runsc() {
    write_policy '{"backends": {"gvisor": {"runsc": "'"$1"'"}}}'
}

@test "the launcher has no privilege, and runsc none outside its user namespace" {
    start_probe
    local launcher name
    launcher=$(part agentsbx-launcher)
    assert_equal "$(field "$launcher" Uid) $(field "$launcher" CapPrm) $(field "$launcher" Seccomp)" \
        '65534 0000000000000000 2'
    for name in runsc runsc-gofer runsc-sandbox; do
        [[ ! /proc/$(part "$name")/ns/user -ef /proc/self/ns/user ]]
    done
    # Its root has no file of the host's but its programs, and it cannot change the kernel's settings.
    run -0 ls "/proc/$launcher/root"
    assert_lines agentsbx-guest agentsbx-launcher dev proc rootfs run runsc tmp
    assert_equal "$(ls -A "/proc/$launcher/root/rootfs/proc")" ''
    assert_matches "$(findmnt --task "$(part runsc)" --noheadings -o OPTIONS /proc/sys)" '^ro,'
    # The policy's filter holds inside.
    run ! inside -- unshare -U true
    assert_contains "$output" 'not permitted'
}

@test "under privileges=dropped all of gVisor is the workload's user, and no exec can be another" {
    SBX_FLAGS=(--set privileges=dropped)
    config '.process.user = {uid: 1234, gid: 1235}'
    start_probe
    for pid in $(descendants "$PID"); do
        assert_equal "$(field "$pid" Uid):$(field "$pid" Gid)" 1234:1235
    done
    run -0 inside -- sh -c 'id -u; id -g; touch /dev/shm/file; stat -c %u:%g /dev/shm/file'
    assert_lines 1234 1235 1234:1235
    run -255 inside --user 1 -- true
    assert_contains "$output" 'user 1234:1235 alone'
}

@test "killing the agent or a command's session from inside ends that, with a true record" {
    add_capabilities CAP_KILL
    start_probe
    # A stopped session is continued, so the deadline still reaches what it started.
    run -124 inside -e "AGENTSBX_EXEC_TIMEOUT=$SHORT" -- sh -c 'kill -STOP $PPID; setsid sleep 601 & sleep 602'
    inside -- sh -c "$(await_gone 'sleep 60')"
    run -137 --separate-stderr inside -- sh -c 'setsid sleep 603 & kill -KILL $PPID; sleep 604'
    assert_notice isolation=gvisor 'was lost'
    assert_exec '.reason == "signaled" and .selfReported == []'
    inside -- sh -c "$(await_gone 'sleep 60')"
    assert_state running

    # The process that spawns sessions is made again.
    run inside -- sh -c 'kill -KILL "$(cut -d " " -f 4 /proc/$PPID/stat)"'
    run -0 inside -- probe say ran

    run -137 inside -- sh -c 'kill -KILL 1; sleep 605'
    assert_exit "$PID" 137
    assert_record '.reason == "signaled" and .selfReported == [] and .violations[0].key == "isolation"'
}

@test "kill reaches a stopped command, all processes, and what an exec has left" {
    start_idle
    inside -- sh -c '(trap "echo >/dev/shm/signalled; exit" USR1; echo >/dev/shm/ready; sleep 601 & wait) &
        until [ -e /dev/shm/ready ]; do sleep 0.1; done'
    sbx kill --all "$ID" USR1
    await text "$OUT" USR1
    inside -- sh -c 'until [ -e /dev/shm/signalled ]; do sleep 0.1; done'

    sbx kill "$ID" STOP
    inside -- sh -c 'until ps -o stat,args | grep -q "^T.*payload"; do sleep 0.1; done'
    sbx kill "$ID" CONT

    inside -- sh -c 'setsid sleep 602 &'
    sbx kill --exec "$(<"$WORK/exec-id")" "$ID"
    run -0 inside -- ps -o args
    assert_contains "$output" payload
    assert_lacks "$output" 'sleep 602'
}

@test "a memory kill on the host gives 137, also to a command that exits before it is stopped" {
    SBX_FLAGS=(--set memory=128m)
    mkdir -m 777 data
    add_mount bind "$WORK/data" /data bind
    workload sh -c 'echo ready; until [ -e /data/go ]; do sleep 0.1; done; exit 1'
    sbx_start && await text "$OUT" ready
    local launcher tree=/sys/fs/cgroup
    [[ -e $tree/cgroup.controllers ]] || tree+=/memory
    launcher=$(part agentsbx-launcher)
    find_supervisor
    kill -STOP "$SUPERVISOR"
    run -137 sh -c 'echo $$ >"$0" && exec payload hog 600' "$tree/tests/$ID/cgroup.procs"
    touch data/go
    await exit "$launcher"
    # Its next sample is then due, and comes before the keeper's report.
    sleep 1
    kill -CONT "$SUPERVISOR"
    assert_exit "$PID" 137
    assert_record '.reason == "memory" and .exitCode == 137'
}

@test "update changes memory and pids, and an argument may hold any byte" {
    start_probe
    run -0 inside -- sh -c 'printf %s "$0" | od -An -tx1' $'\xff\x01'
    assert_equal "$output" ' ff 01'
    sbx update --memory 100m --pids-limit 4 "$ID"
    assert_json "$(sbx events --stats "$ID")" '.data.memory.usage.limit == 132 * 1048576'
    run -2 --separate-stderr inside -- sh -c 'for n in 1 2 3 4; do sleep 600 & done'
    assert_notice pids=4
    sbx update --pids-limit 100 "$ID"
    run -0 inside -- pidof sleep
    assert_matches "$output" '^[0-9]+ [0-9]+$'
}

@test "an idle persistent sandbox sleeps and keeps its files, and what needs CRIU is refused" {
    sbx --set root=ephemeral --set "idle-timeout=$SHORT" try --persist --detach --idle --name "$ID" \
        --rootfs "$ROOTFS"
    local sleeper
    sleeper=$(jq .sleeper.pid "$STATE_ROOT/$ID/state.json")
    defer sbx delete --force "$ID"
    sbx exec "$ID" sh -c 'echo kept >/note'
    run -1 sbx snapshot "$ID" whole
    assert_contains "$output" 'isolation=gvisor does not support checkpoint' --files-only
    await exit "$sleeper"
    assert_state suspended
    assert_json "$(PROFILE=standard sbx exec --json "$ID" cat /note 2>/dev/null)" \
        '.stdout.text == "kept\n" and .isolation == "gvisor" and all(.notices[]; test("lost") | not)'
    sbx exec "$ID" sh -c 'setsid sleep 600 >&- 2>&- &'
    sbx suspend "$ID"
    assert_json "$(sbx exec --json "$ID" true)" '.notices[0] | test("processes were lost")'
}

@test "a user without root runs gVisor as that user, with no limit on pids" {
    mkdir -p own/{project,run}
    cp "$BUILD_DIR"/agentsbx{,-launcher,-guest} own
    chown -R nobody own
    cd own
    run -0 --separate-stderr setpriv --reuid 65534 --regid 65534 --clear-groups \
        env -i PATH=/usr/bin:/bin HOME="$PWD" XDG_RUNTIME_DIR="$PWD/run" ./agentsbx --profile gvisor \
        try --workspace project -- sh -c 'uname -r; id -u; touch file; stat -c %u file'
    assert_lines 4.4.0 65534 65534
    assert_equal "$(stat -c %u project/file)" 65534
}

@test "the platform is a setting, and a user namespace of the config's works" {
    write_policy '{"backends": {"gvisor": {"platform": "ptrace"}}}'
    set_namespace user
    config '.linux.uidMappings = [{containerID: 0, hostID: 100000, size: 65536}]
        | .linux.gidMappings = .linux.uidMappings'
    mkdir -m 777 data
    add_mount bind "$WORK/data" /tmp bind
    start_probe write /tmp/file text
    assert_contains "$(tr '\0' ' ' <"/proc/$(part runsc-sandbox)/cmdline")" --platform=ptrace
    assert_equal "$(stat -c %u data/file)" 100000
}

@test "a runsc that is missing, too old or broken is an error that says so, and doctor agrees" {
    workload probe say ran
    use_runsc /missing/runsc
    run -1 sbx_run
    assert_contains "$output" backends.gvisor.runsc /missing/runsc
    run -0 "$AGENTSBX" setup docker
    assert_lacks "$output" agentsbx-gvisor

    use_runsc "$BUILD_DIR/conformance/bin/old-runsc"
    run -125 --separate-stderr sbx_run
    assert_equal "$output" ''
    assert_notice 'runsc is too old' 20240729
    assert_record '.reason == "start-failed"'
    run -1 "$AGENTSBX" doctor
    assert_matches "$output" 'FAIL +gvisor +[^'$'\n'']*too old'

    write_policy '{"backends": {"gvisor": {"platfrom": "ptrace"}}}'
    run -1 sbx_run
    assert_contains "$output" platfrom platform
    write_policy '{}'
    run -0 "$AGENTSBX" setup docker
    assert_contains "$output" agentsbx-gvisor
    run "$AGENTSBX" doctor
    assert_matches "$output" 'ok +gvisor'
}

@test "the isolation is the operator's alone, and no later flag pretends to change it" {
    workload probe say ran
    annotate io.agentsbx.isolation container
    run -1 sbx_run
    assert_contains "$output" "isolation is the operator's alone"
    reset_config
    workload probe say ran
    annotate io.agentsbx.level strict
    run -0 sbx_run
    assert_record '.isolation == "gvisor" and .policy.level == "strict"'
    run -1 sbx --set level=off run --bundle "$BUNDLE" "$ID"
    assert_contains "$output" 'isolation would be ignored'

    reset_config
    use_id "$ID+"
    PROFILE=standard start_probe
    run -255 sbx exec "$ID" probe say ran
    assert_contains "$output" 'made with isolation=container'
}

@test "what would run on the host's kernel or reach its devices fails create" {
    for edit in '.hooks.startContainer = [{path: "/bin/true"}]' \
        '.linux.devices = [{path: "/dev/own", type: "c", major: 1, minor: 3}]' \
        '.linux.rootfsPropagation = "shared"'; do
        reset_config
        workload probe say ran
        config "$edit"
        run -1 sbx_run
        assert_contains "$output" 'isolation=gvisor cannot run a container with'
    done
}

@test "under try, a workspace gets no set-id file, and its git config stays guarded" {
    git init -q project
    sbx try --detach --idle --name "$ID" --workspace project
    run -0 --separate-stderr inside -- sh -c 'touch a /tmp/b; chmod 4755 a /tmp/b; stat -c %a a /tmp/b'
    assert_lines 755 4755
    assert_equal "$(stat -c %a project/a)" 755
    # git replaces the file, which drops the mount on it until the supervisor makes another.
    git -C project config user.name Someone
    inside -- sh -c 'while true >>.git/config; do sleep 0.1; done 2>/dev/null'
    run ! inside -- sh -c 'echo "[core]" >>.git/config'
    assert_contains "$output" Read-only
}
