#!/usr/bin/env bats
# The gateway as a process: when there is one, what it may do, whom it serves, and its end.
# bats file_tags=own

load network

# bats test_tags=root
@test "without allow or ingress there is no gateway, and no way out" {
    start_idle
    run -1 find_gateway
    run -7 sbx exec "$ID" curl -s http://203.0.113.10
    assert_no_server_reached
}

# bats test_tags=root
@test "both of the gateway's processes are without privilege and under a filter" {
    SBX_FLAGS=(--set ingress=80)
    start_idle
    find_gateway
    for pid in "$GATEWAY" "$(pgrep --parent "$GATEWAY")"; do
        assert_contains "$(<"/proc/$pid/status")" $'Uid:\t65534\t65534\t65534' $'Groups:\t \n' \
            $'CapPrm:\t0000000000000000' $'NoNewPrivs:\t1' $'Seccomp:\t2'
        assert_lacks "$(ls -l "/proc/$pid/fd")" "$STATE_ROOT" "$WORK" 'net:[' 'user:['
    done
}

# memory_of PID: the words with "needle" in its writable memory.
memory_of() {
    /usr/bin/python3 -IS - "$1" <<'END'
import re, sys
with open(f"/proc/{sys.argv[1]}/maps") as maps, open(f"/proc/{sys.argv[1]}/mem", "rb", 0) as memory:
    for start, end in re.findall(r"^(\w+)-(\w+) rw", maps.read(), re.M):
        # A sanitizer reserves terabytes.
        if (size := int(end, 16) - int(start, 16)) < 1 << 26:
            memory.seek(int(start, 16))
            print(*set(re.findall(rb"[\w.-]*needle[\w.-]*", memory.read(size))), end=" ")
END
}

# bats test_tags=root
@test "the gateway's memory holds no variable or argument of its caller or the workload" {
    SBX_FLAGS=(--set ingress=80 --set allow=needle.test)
    add_env OWN_TOKEN=needle-of-the-workload
    workload sh -c 'payload idle' needle-in-an-argument
    CALLERS_TOKEN=needle-of-the-caller sbx_start
    await text "$OUT" ready
    find_gateway
    for pid in "$GATEWAY" "$(pgrep --parent "$GATEWAY")"; do
        assert_equal "$(tr -d '\0' <"/proc/$pid/environ")" ''
        run -0 memory_of "$pid"
        assert_contains "$output" needle.test
        assert_lacks "$output" needle-
    done
}

# bats test_tags=root
@test "if the gateway dies, a notice says so and the sandbox runs on with no network" {
    allow web.test
    start_idle
    find_gateway
    kill -KILL "$GATEWAY"
    await text "$ERR" 'agentsbx: the gateway has died, so this sandbox has no network'
    run -0 sbx exec "$ID" python3 -IS /world/probe.py unanswered 127.0.0.1 127.0.0.11 203.0.113.53
    assert_lines ECONNREFUSED ECONNREFUSED ECONNREFUSED
    run -7 sbx exec "$ID" curl -s http://203.0.113.10
    assert_no_server_reached
    sbx delete --force "$ID"
    assert_record '.violations == [{key: "network", detail: "gateway lost", count: 1}]'
}

# Sets WAKES to how often each process went to sleep during three seconds.
count_wakes() {
    local pid before=()
    for pid; do
        before[pid]=$(status_field "$pid" voluntary_ctxt_switches)
    done
    read -rt 3 <>"$WORK/silent" || true
    WAKES=()
    for pid; do
        WAKES+=($(($(status_field "$pid" voluntary_ctxt_switches) - before[pid])))
    done
}

# bats test_tags=root
@test "an idle sandbox wakes its supervisor once a second, and our other processes never" {
    local began
    allow web.test
    SBX_FLAGS+=(--set ingress=80)
    start_idle
    find_gateway
    find_supervisor
    mkfifo silent
    # The supervisor looks more often until it has seen that the start is over.
    for _ in 1 2 3; do
        began=$SECONDS
        count_wakes "$SUPERVISOR" "$PID" "$GATEWAY" "$(pgrep --parent "$GATEWAY")"
        ((WAKES[0] > SECONDS - began + 1)) || [[ ${WAKES[*]:1} != '0 0 0' ]] || return 0
    done
    fail "the supervisor, the keeper and the gateway's two woke: ${WAKES[*]}"
}

# bats test_tags=root
@test "the gateway dies with its supervisor, even while stopped" {
    SBX_FLAGS=(--set ingress=80)
    start_idle
    find_gateway
    inner=$(pgrep --parent "$GATEWAY")
    kill -STOP "$GATEWAY"
    kill -KILL $(($(ps -o ppid= -p "$GATEWAY")))
    await exit "$GATEWAY" "$inner"
}

# bats test_tags=root
@test "containers that share a namespace, as under CRI-O, have one gateway until the last ends" {
    allow web.test,web.test:7
    start_idle
    first=$ID first_pid=$PID
    use_id "$first-second"
    start_idle
    run -6 sbx exec "$ID" curl -s http://web.test/hello http://other.test
    assert_contains "$output" hello 'agentsbx: refused other.test'
    await text "$ERR" 'agentsbx: refused other.test'
    hold web.test
    find_gateway
    sbx kill "$first" KILL
    await exit "$first_pid"
    sbx delete "$first"
    sbx exec "$ID" pkill -USR1 -f 'probe.py hol[d]'
    await text held-web.test.out 'still echoes'
    run -6 sbx exec "$ID" curl -s http://web.test/hello http://git.test
    assert_contains "$output" hello 'agentsbx: refused git.test'

    use_id "$first"
    start_idle
    sbx delete --force "$first-second"
    run -0 --separate-stderr sbx exec "$ID" curl -sS http://web.test/hello
    assert_lines hello
    assert_equal "$(pgrep --ns $$ --nslist uts --exact agentsbx-gate)" "$GATEWAY"
    sbx delete --force "$ID"
    await exit "$GATEWAY"
    assert_audit 'any(.event == "connection" and .port == 80)'
}

# bats test_tags=root
@test "a container that joins a namespace whose gateway has died brings a new one" {
    allow web.test
    start_idle
    first=$ID
    find_gateway
    kill -KILL "$GATEWAY"
    await text "$ERR" 'the gateway has died'
    use_id "$first-second"
    start_idle
    run -0 sbx exec "$first" curl -sS http://web.test/hello
    assert_lines hello
}

# bats test_tags=root,gateway
@test "a kernel without nft_socket has DNS on loopback, loopback entries, ingress and update" {
    export ASAN_OPTIONS=${ASAN_OPTIONS:-}:verify_asan_link_order=0
    echo "$BUILD_DIR/conformance/without-nft-socket.so" >/etc/ld.so.preload
    defer rm /etc/ld.so.preload
    enter_command "$NEAR"
    background "${ENTER[@]}" /usr/bin/python3 -IS "$NETWORK/probe.py" serve 127.0.0.1:8080 >near.out
    await text near.out ready
    SBX_FLAGS=(--set 'allow=web.test,127.0.0.1:8080' --set ingress=9090:8080)
    workload python3 -IS /world/probe.py serve 127.0.0.1:8080
    sbx_start
    await text "$OUT" ready
    # The outer server answers although the workload has its own, which only this firewall does.
    kill "$!" && wait "$!" || true
    run ! sbx exec "$ID" curl -s http://127.0.0.1:8080
    background "${ENTER[@]}" /usr/bin/python3 -IS "$NETWORK/probe.py" serve 127.0.0.1:8080 >again.out
    await text again.out ready
    run -0 --separate-stderr sbx exec "$ID" sh -c "$HELPERS"'get http://web.test; get http://other.test
        get http://127.0.0.1:8080
        for server in 127.0.0.1 127.0.0.11 ::1 203.0.113.53; do probe ask $server web.test 1; done | uniq -c'
    assert_matches "${lines[*]}" '^hello failed from 127.0.0.1 +4 0/1 0/1$'
    run -0 within "$FAR" curl -sS http://203.0.113.1:9090
    assert_lines 'from 198.18.0.2'
    sbx update --set allow=web.test "$ID"
    kill "$!" && wait "$!" || true
    run -0 sbx exec "$ID" curl -sS http://127.0.0.1:8080
    assert_lines 'from 127.0.0.1'
    assert_contains "$(sbx doctor)" 'ran a sandbox with `allow`'
}

# bats test_tags=gateway
@test "try reaches an allowed server on the host's own network" {
    background /usr/bin/python3 -IS "$NETWORK/probe.py" serve 127.0.0.1:8080 >server.out
    await text server.out ready
    allow 127.0.0.1:8080
    run -0 --separate-stderr sbx try -- curl -sS http://127.0.0.1:8080
    assert_lines 'from 127.0.0.1'
}
