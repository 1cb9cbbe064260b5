#!/usr/bin/env bats
# `checkpoint` and `restore`. Each dump takes seconds, so each test checks much.
# bats file_tags=criu,root,own
# shellcheck disable=SC2016 # the container's shell expands them

load ../lib/harness
load checkpoint

@test "at level off: a failed checkpoint harms nothing, and a restore brings back memory and /dev" {
    PROFILE=off
    # The other tests have the pass's driver, which is systemd.
    SBX_FLAGS=(--systemd-cgroup=false)
    config ".linux.cgroupsPath = \"/$ID\""
    mkdir -p "$WORK/volume" "$WORK/beside/later"
    add_mount bind "$WORK/volume" /volume rbind
    add_mount bind "$WORK/beside" /beside rbind rslave
    config '.hooks.prestart = [{path: "/bin/sh", args: ["sh", "-c", "echo ran >>/run/test/hooks"]}]'
    start_shell
    ask 'echo kept >/dev/note; exec 7>/volume/file; httpd -p 9 -h /dev; echo listening' listening
    # A client that has connected, and asks only when told to.
    cat >"$ROOTFS/client" <<'END'
echo connected >/dev/from; read -r name </dev/to
printf 'GET /%s HTTP/1.0\r\n\r\n' "$name"; echo "served $(tail -n 1)" >/dev/from
END
    ask 'mkfifo /dev/to /dev/from; nc 127.0.0.1 9 -e sh /client & cat /dev/from' connected

    run sbx checkpoint --image-path "$IMAGES" "$ID"
    assert_error 'CRIU failed' --tcp-established "$IMAGES/dump.log"
    run sbx restore --image-path "$IMAGES" --bundle "$BUNDLE" other
    assert_error 'no agentsbx.json'
    ask 'x=2; echo "alive $x"' 'alive 2'

    sbx checkpoint --tcp-established --image-path "$IMAGES" "$ID"
    assert_exit "$PID" 137
    assert_nothing_left
    PROFILE=standard run sbx restore --image-path "$IMAGES" --bundle "$BUNDLE" "$ID"
    assert_error 'level off' '--profile off'

    sbx_restore --tcp-established
    assert_state running
    assert_equal "$(<"/proc/$PID/cgroup")" "0::/$ID"
    ask 'echo more >&7; echo "$x $$ $(hostname) $(cat /dev/note)"' '2 1 sandbox kept'
    ask 'echo note >/dev/to; cat /dev/from' 'served kept'
    assert_equal "$(<"$WORK/volume/file") $(wc -l <"$WORK/hooks")" 'more 2'
    host_mount -t tmpfs tmpfs "$WORK/beside/later"
    echo propagated >"$WORK/beside/later/note"
    ask 'cat /beside/later/note' propagated
    say 'exit 7'
    assert_exit "$PID" 7
}

@test "a restored sandbox keeps its policy, its isolation, and the time and output that it had left" {
    PROFILE=standard
    SBX_FLAGS=(--set timeout=1h --set output=1000 --set output-tail=10 --set pids=50)
    add_mount cgroup cgroup /sys/fs/cgroup ro
    set_namespace cgroup
    start_shell
    ask 'printf "%0587d\n" 0; echo mark.' mark.
    sbx exec "$ID" sh -c 'while :; do echo unheard; sleep 1; done &' </dev/null >/dev/null

    sbx_background exec "$ID" payload idle >"$WORK/exec.out"
    await text "$WORK/exec.out" ready
    run sbx checkpoint --image-path "$IMAGES" "$ID"
    assert_error 'an exec is still running'
    [[ ! -e $IMAGES ]]
    kill "$!"
    wait "$!" || true

    sbx checkpoint --image-path "$IMAGES" "$ID"
    assert_json "$(<"$IMAGES/agentsbx.json")" '.spent | .stdoutBytes == 594 and .nanoseconds > 0'
    assert_equal "$(<"$ERR")" ''
    assert_nothing_left

    SBX_FLAGS=()
    use_id second
    sbx_restore
    run -0 sbx exec "$ID" sh -c 'ls /sys/class/net; cat /sys/fs/cgroup/pids.max /proc/1/cgroup
        ps -o args | grep -c "^sh -c while :"; ! readlink /proc/1/fd/0'
    assert_lines lo 51 0::/ 1
    # The first line of input renews nothing, and the second brings the marker.
    say 'printf "%01000d" 0; echo "$x $(readlink /proc/self/ns/net) $(grep Seccomp: /proc/self/status) end" >&2'
    await text "$ERR" end
    assert_contains "$(<"$ERR")" "1 $(sbx exec "$ID" readlink /proc/self/ns/net) Seccomp:"$'\t2'
    assert_lacks "$(<"$ERR")" "$(readlink "/proc/$PID/ns/net")"
    assert_matches "$(<"/proc/$PID/cgroup")" '/tests[^/]*/(agentsbx-)?second(\.scope)?$'
    say 'exit 3'
    assert_exit "$PID" 3
    assert_contains "$(<"$OUT")" '[agentsbx: 584 bytes dropped]'

    # As if all but a second of the hour had passed.
    sed -Ei 's/("nanoseconds": *)[0-9]+/\13599000000000/' "$IMAGES/agentsbx.json"
    use_id third
    open_input
    run -124 sbx restore --bundle "$BUNDLE" --image-path "$IMAGES" "$ID" <"$IN"
    assert_contains "$output" timeout=1h
}

@test "a terminal is restored, and a paused sandbox stays paused" {
    PROFILE=standard
    config '.process.terminal = true'
    workload_sh 'x=1; echo ready; read -r line; echo "$x $line"; exit 5'
    background terminal --socket "$WORK/first.sock" >"$WORK/first.out"
    await file "$WORK/first.sock"
    sbx_start --console-socket "$WORK/first.sock"
    await text "$WORK/first.out" ready
    sbx pause "$ID"
    sbx checkpoint --leave-running --image-path "$IMAGES" "$ID"
    assert_state paused

    use_id second
    background terminal --socket "$WORK/second.sock" send=$'typed\n' >"$WORK/second.out"
    await file "$WORK/second.sock"
    sbx_restore --console-socket "$WORK/second.sock"
    assert_exit "$PID" 5
    await text "$WORK/second.out" '1 typed'
}

@test "under strict, a second checkpoint too keeps scratch space, privileges and every mount's flags" {
    PROFILE=strict
    SBX_FLAGS=(--set timeout=1h)
    mkdir -p "$ROOTFS/var/tmp" "$WORK/volume"
    echo image | tee "$ROOTFS/var/tmp/kept" >"$ROOTFS/var/tmp/removed"
    chown 65534 "$ROOTFS/var/tmp/removed"
    add_mount bind "$WORK/volume" /volume rbind ro noexec
    add_mount tmpfs tmpfs /sealed ro
    config '.linux.maskedPaths = ["/proc/keys", "/sys/firmware"]'
    start_shell
    ask 'rm /var/tmp/removed; exec 7>/tmp/a 8>/var/tmp/b; echo one >&7; echo written' written
    before=$(describe_confinement)
    for word in two three; do
        sbx checkpoint --image-path "$IMAGES" "$ID"
        sbx_restore
        ask "echo $word >&7; echo $word >&8; echo written" written
    done
    assert_equal "$(describe_confinement)" "$before"
    ask 'echo $(cat /tmp/a /var/tmp/*) end' 'one two three two three image end'
    ask 'cat /dev/zero >/tmp/large; echo $(stat -c %s /tmp/large) bytes' "$((50 << 20)) bytes"
}

@test "a checkpoint builds on a pre-dump, and leaves its log where it is told to" {
    PROFILE=standard
    start_shell
    ask 'big=$(head -c 2000000 /dev/zero | tr "\0" x); echo filled' filled
    sbx checkpoint --pre-dump --image-path "$WORK/parent" "$ID"
    ask 'x=2; echo changed' changed
    sbx checkpoint --parent-path ../parent --manage-cgroups-mode ignore \
        --work-path "$WORK/logs" --image-path "$IMAGES" "$ID"
    [[ -e $WORK/logs/dump.log ]]
    (($(cat "$IMAGES"/pages-*.img | wc -c) < 1000000))
    sbx_restore --manage-cgroups-mode ignore
    ask 'echo "$x ${#big}"' '2 2000000'
}

@test "memory goes to a page server, and comes back on demand" {
    PROFILE=off
    start_shell
    mkdir "$IMAGES"
    start_criu page-server --address 127.0.0.1 --port 9000
    sbx checkpoint --page-server 127.0.0.1:9000 --image-path "$IMAGES" "$ID"
    wait "$!"
    start_criu lazy-pages
    sbx_restore --lazy-pages
    ask 'echo "x is $x"' 'x is 1'
    wait "$!"
    assert_contains "$(<"$WORK/lazy-pages.log")" 'UFFD transferred pages'
}

@test "a restored sandbox leaves no set-id file in a bind, and still sees no record there" {
    PROFILE=standard
    SBX_FLAGS=(--records "$WORK/volume/state/records")
    mkdir volume
    add_mount bind "$WORK/volume" /volume rbind
    start_shell
    ask 'cd /volume; touch before after; chmod 4755 before; echo made' made
    sbx checkpoint --image-path "$IMAGES" "$ID"
    sbx_restore
    ask 'chmod 700 after; chmod 4755 after; echo "$? [$(ls state/records)$(cat /proc/cmdline)]"' '1 []'
    assert_equal "$(stat -c %a volume/{before,after})" $'755\n700'
}
