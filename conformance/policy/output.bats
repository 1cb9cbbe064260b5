# Lost output is never a success, and a server or a terminal keeps working under the cap.
# bats file_tags=own
# shellcheck disable=SC2016,SC2154 # the workload's variables; bats' run sets stderr

load ../lib/harness
load records
PROFILE=standard

# bats test_tags=smoke
@test "a command that lost output and succeeded gives 123, the reason and the way out" {
    run -123 --separate-stderr sbx try --name "$ID" -- seq 1000000
    assert_contains "$stderr" 'the command itself succeeded' '5823936 bytes' AGENTSBX_OUTPUT
    assert_outcome output output
    assert_record '.exitCode == 123 and .signal == null and .stdout.droppedBytes == 5823936'
    sbx try -e AGENTSBX_OUTPUT=8m -- seq 1000000 | cmp - <(seq 1000000)
}

@test "the code stays the command's own if it failed, lost only stderr, or asked for truncate" {
    SBX_FLAGS=(--set output=10 --set output-tail=10)
    start_idle
    run -123 --separate-stderr sbx exec "$ID" seq 100
    run -3 --separate-stderr sbx exec "$ID" sh -c 'seq 100; exit 3'
    run -0 --separate-stderr sbx exec "$ID" sh -c 'seq 100 >&2'
    assert_contains "$stderr" 'stderr is being cut'
    run -0 --separate-stderr sbx exec --env AGENTSBX_ON_OVERFLOW=truncate "$ID" seq 100
    assert_contains "$output" 'bytes dropped]'
    # With kill, it may end before it can be stopped.
    run --separate-stderr sbx exec --env AGENTSBX_ON_OVERFLOW=kill "$ID" seq 100
    assert_matches "$status" '^(123|137)$'
}

@test "and so it does on a terminal, under --json and for a pod's log, but not for a pod's exec" {
    SBX_FLAGS=(--set output=10 --set output-tail=10)
    sbx_command
    run -0 terminal -- "${SBX[@]}" try -- seq 100
    assert_contains "$output" 'bytes dropped]'
    run -0 sbx try --json -- seq 100
    assert_json "$output" '.reason == "exited" and .exitCode == 0 and .stdout.droppedBytes == 272'
    annotate io.kubernetes.cri.container-type container
    workload_sh 'seq 100; read -r _ </tmp/go'
    mkfifo "$ROOTFS/tmp/go"
    sbx_start
    run -123 sbx exec "$ID" seq 100
    echo >"$ROOTFS/tmp/go"
    assert_exit "$PID" 0
    assert_contains "$(<"$OUT")" 'bytes dropped]'
}

@test "an archive above the cap fails, and is no archive to its reader, wherever the cut falls" {
    local size
    SBX_FLAGS=(--set output=20k --set output-tail=16k)
    start_idle
    # The first fits head and tail. The second loses less than the zeros that end it.
    for size in 20000 30000 300000; do
        payload noise "$size" 1 >"$ROOTFS/tmp/file"
        tar -C "$ROOTFS/tmp" -cf "$ROOTFS/tmp/whole.tar" file
        run --separate-stderr bash -c '"${@:2}" >$1' - got.tar "${SBX[@]}" exec "$ID" cat /tmp/whole.tar
        if ((size == 20000)); then
            assert_equal "$status" 0
            cmp got.tar "$ROOTFS/tmp/whole.tar"
        else
            assert_equal "$status" 123
            run ! tar -tf got.tar
        fi
    done
}

@test "output that a stalled reader never took gives 123" {
    SBX_FLAGS=(--set output=none)
    # The caller's socket is small and, unlike a pipe, cannot be widened at the end.
    workload payload noise 60000 1
    sbx_command
    run -123 --separate-stderr python3 -c '
import socket, subprocess, sys
ours, theirs = socket.socketpair()
theirs.setsockopt(socket.SOL_SOCKET, socket.SO_SNDBUF, 4096)
sys.exit(subprocess.call(sys.argv[1:], stdout=theirs))' "${SBX[@]}" run --bundle "$BUNDLE" "$ID"
    assert_contains "$stderr" 'stopped reading' 'the command itself succeeded'
    assert_record '.reason == "output" and .stdout.droppedBytes > 0'
}

@test "output that the caller's disk has no room for gives 123, and input that fails gets a notice" {
    workload_sh 'echo result'
    run -123 sbx_to_full run --bundle "$BUNDLE" "$ID"
    assert_contains "$output" 'stdout could not be written: no space left on device' 'itself succeeded'
    assert_record '.reason == "output" and .stdout.droppedBytes == 7'

    workload payload idle
    sbx_start
    run -123 sbx_to_full exec "$ID" echo result
    run -3 sbx_to_full exec "$ID" sh -c 'echo result; exit 3'
    assert_contains "$output" 'stdout could not be written'
    run -0 sbx exec "$ID" sh -c 'cat; echo ran' </
    assert_contains "$output" ran 'stdin ended early: is a directory'
}

@test "the notice comes when the cut begins, and the tail when the stream is quiet, but not again" {
    SBX_FLAGS=(--set output=10 --set output-tail=6)
    mkfifo "$ROOTFS/tmp/go"
    workload_sh 'seq 1000; echo FATAL; read -r _ </tmp/go; echo later; sleep 1.5; echo final'
    sbx_start
    await text "$ERR" 'stdout is being cut at output=10'
    await text "$OUT" FATAL
    assert_state running
    echo >"$ROOTFS/tmp/go"
    assert_exit "$PID" 123
    run cat "$OUT"
    assert_lines 1 2 3 4 5 '[agentsbx: 3883 bytes dropped]' FATAL '[agentsbx: 6 bytes dropped]' final
}

@test "a server on standard input and output goes on answering, over a pipe or a socket" {
    workload_sh 'while read -r n; do printf "%050000d\n" "$n"; done'
    sbx_command
    run -0 python3 -c '
import socket, subprocess as sub, sys
ours, theirs = socket.socketpair()
for stdin in sub.PIPE, theirs:
    server = sub.Popen(sys.argv[1:], stdin=stdin, stdout=sub.PIPE)
    requests = server.stdin or open(ours.detach(), "wb")
    for n in range(100):
        requests.write(b"%d\n" % n)
        requests.flush()
        assert server.stdout.readline() == b"%050000d\n" % n, n
    requests.close()
    assert server.wait() == 0' "${SBX[@]}" run --bundle "$BUNDLE" "$ID"
    assert_lacks "$output" output=
}

@test "input that was waiting already renews nothing" {
    SBX_FLAGS=(--set output=10k --set output-tail=0)
    seq 200000 >lines
    workload cat
    run -123 --separate-stderr sbx_run <lines
    assert_record '.stdout | .bytes - .droppedBytes == 10240'
    head -c 60000 lines >piece
    mkfifo pipe
    exec 5<>pipe
    cat piece >&5
    workload_sh 'head -c 60000'
    run -123 --separate-stderr sbx_run <&5
    assert_record '.stdout | .bytes - .droppedBytes == 10240'
}

@test "what a command does not read of a pipe is left for the next" {
    start_idle
    run -0 bash -c 'seq 4 | { "$@" true; "$@" sh -c "read -r n; echo got \$n"; cat; }' - \
        "${SBX[@]}" exec "$ID"
    assert_lines 'got 1' 2 3 4
    payload noise 900000 1 | sbx exec "$ID" cat | cmp - <(payload noise 900000 1)
}

@test "a terminal's own replies renew nothing, and a typed key does" {
    local steps=() reply
    SBX_FLAGS=(--set output=1000 --set output-tail=20)
    config '.process.terminal = true'
    workload_sh 'stty raw -echo; while printf "%0900d?" 0; do
        [ "$(dd bs=99 count=1 2>/dev/null)" != q ] || exit 0; done'
    sbx_command
    for reply in x $'\e[A' $'\r' $'\e[97u'; do
        steps+=('expect=?' "send=$reply")
    done
    run -0 terminal "${steps[@]}" 'expect=?' send=q -- "${SBX[@]}" run --bundle "$BUNDLE" "$ID"
    assert_lacks "$output" dropped
    workload_sh 'stty raw -echo; for n in 1 2 3 4 5 6 7; do
        printf "?"; dd bs=99 count=1 >/dev/null 2>&1; printf %0150d 0; done'
    sbx_command
    steps=()
    for reply in $'\e[1;1R' $'\e[?62;c' $'\e]11;rgb:0/0/0\a' $'\eP1$r0m\e\\' $'\e[?1u' $'\x9b0n' $'\e/Z'; do
        steps+=('expect=?' "send=$reply")
    done
    run -0 terminal "${steps[@]}" -- "${SBX[@]}" run --bundle "$BUNDLE" "$ID"
    assert_contains "$output" '[agentsbx: 37 bytes dropped]'
}

@test "both streams keep their order when they are one file" {
    workload_sh 'for n in $(seq 1 2 999); do echo $n; echo $((n + 1)) >&2; done'
    sbx_run 2>&1 | tail -n 1000 | cmp - <(seq 1000)
    sbx_run &>both
    tail -n 1000 both | cmp - <(seq 1000)
}

# bats test_tags=cgroup
@test "the work of relaying and redacting is held to cpus, and is in the record" {
    PROFILE=strict
    SBX_FLAGS=(--set cpus=0.05 --set timeout=2s)
    workload yes -- ---------------------
    run -124 sbx_run
    # Unbounded, it is a whole core. The workload itself hardly runs.
    assert_record '.cpuSeconds > 0.05 and .cpuSeconds < 0.05 * .wallSeconds + 0.3'
}
