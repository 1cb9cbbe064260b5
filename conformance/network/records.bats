#!/usr/bin/env bats
# What the gateway's work leaves in notices, records and the audit log.
# bats file_tags=own

load network

@test "refusals are told once, counted in the record, logged and given to the hook" {
    printf '#!/bin/sh\ncat >>%s\n' "$WORK/heard" >hook
    chmod +x hook
    allow web.test
    SBX_FLAGS+=(--set "on-violation=$WORK/hook")
    sandbox 'get http://other.test; for n in 1 2 3; do get http://web.test:8080; done'
    assert_notices 'refused '{other.test,web.test:8080}': it is not in allow'
    assert_record '.violations == [{key: "allow", detail: "other.test", count: 1},
        {key: "allow", detail: "web.test:8080", count: 3}]'
    assert_audit 'map(.event) == ["start", "violation", "violation", "lookups", "end"]'
    await text heard '"detail":"web.test:8080"'
}

@test "an exec hears every refusal, even if its supervisor is behind when it ends" {
    allow web.test
    start_idle
    mkfifo "$ROOTFS/gate"
    sbx exec --detach --pid-file exec.pid "$ID" sh -c \
        'read -r _ </gate; curl -s a.test b.test c.test; echo over >/over' >exec.out 2>&1
    behind=$(pgrep --ns $$ --nslist uts --newest --exact agentsbx-super)
    kill -STOP "$behind"
    echo >"$ROOTFS/gate"
    await text "$ROOTFS/over" over
    kill -CONT "$behind"
    await exit "$behind"
    assert_contains "$(<exec.out)" 'agentsbx: refused '{a,b,c}.test
    assert_json "$(sbx result --execs "$ID")" '.[0].violations | length == 3'
    assert_audit 'map(select(.event == "violation") | .exec) == [null, null, null]'
}

@test "a flood of refusals leaves notices, the record, the log and the supervisor's memory bounded" {
    # AddressSanitizer would else keep all that is freed.
    ASAN_OPTIONS+=:quarantine_size_mb=0
    allow web.test
    start_idle
    find_supervisor
    sbx exec "$ID" python3 -IS /world/probe.py strangers 0 100 2>/dev/null
    before=$(status_field "$SUPERVISOR" VmHWM)
    sbx exec "$ID" python3 -IS /world/probe.py strangers 100 1400 2>/dev/null
    after=$(status_field "$SUPERVISOR" VmHWM)
    ((after - before < 256)) || fail "it grew from $before to $after KiB"
    sbx delete --force "$ID"
    assert_equal "$(sed -n '17,$p' "$ERR")" 'agentsbx: further violations of allow are only recorded'
    assert_record '.violations[32:] == [{key: "allow", detail: "(others)", count: 1468}]'
    assert_audit 'map(select(.event == "violation")) | length == 33'
}

@test "a secret in a name is hidden in notices, the record and the log" {
    add_env MY_TOKEN=hunter22hunter
    allow '*.wild.test'
    sandbox 'get http://$MY_TOKEN.wild.test; get http://$MY_TOKEN.other.test'
    assert_notices 'refused **************.other.test: it is not in allow'
    assert_audit 'any(.name == "**************.wild.test")'
    run -1 grep -r hunter22 "$RECORDS"
}

@test "each connection is logged with its name, address and bytes, or with why it failed" {
    allow 'web.test:7,web.test:81,[2001:db8:1::10]:9'
    sandbox 'probe send web.test twelve " bytes"; get http://web.test:81
             probe half-close 2001:db8:1::10'
    assert_audit 'map(select(.event == "connection" and .direction == "outbound")
            | [.name, .address, .port, .sentBytes, .receivedBytes, .error]) ==
        [["web.test", "203.0.113.10", 7, 12, 12, null],
         ["web.test", "203.0.113.10", 81, 0, 0, "ECONNREFUSED"],
         [null, "2001:db8:1::10", 9, 4194306, 70, null]]'
}

@test "what a workload sent just before its end is delivered, and logged ahead of that end" {
    allow 203.0.113.10:11
    SBX_FLAGS+=(--set connection-rate=20)
    # Some are still waiting to be accepted when it exits.
    sandbox 'probe send-and-exit 203.0.113.10 26 10000'
    assert_audit 'map(select(.sentBytes == 10000)) | length == 26'
    assert_audit '.[-1].event == "end"'
    await text "$WORLD/web.log" "$(printf 'took 10000\n%.0s' {1..26})"
}

@test "a stalled connection doesn't keep a killed sandbox, and is logged" {
    allow web.test:7
    workload python3 -IS /world/probe.py stay-stalled web.test
    sbx_start
    await text "$OUT" ready
    sbx kill "$ID" KILL
    assert_exit "$PID" 137
    assert_audit '.[-2].name == "web.test" and .[-2].sentBytes > 0 and .[-1].event == "end"'
}
