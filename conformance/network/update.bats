#!/usr/bin/env bats
# `update --set` of the network and the deadline. ../persist has it for sandboxes that sleep.
# bats file_tags=own

load network

ceiling() {
    write_policy '{"profiles": {"standard": {"ceiling": '"$1"'}}}'
}

# fetch HOST...: prints hello or failed for each.
fetch() {
    run -0 --separate-stderr sbx exec "$ID" sh -c "$HELPERS"'for host; do get "http://$host"; done' - "$@"
}

assert_updates() {
    assert_audit "map(select(.event == \"update\") | \"\(.key) \(.from) \(.to)\") == $1"
}

# bats test_tags=gateway
@test "install, then cut the network: open connections end, and the change is audited" {
    world_publish
    # A newer pip fails without the system's certificates, even with --cert.
    install -D "$WORLD/certificate.pem" "$ROOTFS/etc/ssl/certs/ca-certificates.crt"
    allow pkgs.test,web.test:7
    start_idle
    run -0 sbx exec "$ID" pip install --quiet --disable-pip-version-check --target /tmp/site \
        --cert /world/certificate.pem --index-url https://pkgs.test/simple greeter
    hold web.test
    run -0 sbx update --set allow=none "$ID"
    assert_lines
    await text held-web.test.out ECONNRESET
    await text "$ERR" 'agentsbx: ended a connection to web.test:7: update has narrowed allow'
    reset_zone
    fetch pkgs.test 203.0.113.10
    assert_lines failed failed
    assert_resolver_saw
    assert_no_server_reached
    run -0 --separate-stderr sbx exec "$ID" python3 /tmp/site/greeter.py
    assert_lines installed
    assert_json "$(sbx result --execs "$ID")" '.[0].policy.allow == "pkgs.test,web.test:7" and .[-1].policy.allow == "none"'
    assert_updates '["allow pkgs.test,web.test:7 none"]'
    assert_audit 'any(.event == "connection" and .port == 7 and .error == "ECONNABORTED" and .sentBytes == 4)'
    sbx update --set allow=pkgs.test "$ID"
    fetch pkgs.test
    assert_lines hello
    sbx delete --force "$ID"
    assert_record '.policy.allow == "pkgs.test"'
}

@test "only the connections that are no longer allowed end, also by the names sent on them" {
    printf '%s\n' 'second.test 198.51.100.7' >>"$WORLD/zone"
    allow 'web.test:7,second.test:7,other.test:7,six.test:7'
    SBX_FLAGS+=(--set allow-private=private.test:7)
    start_idle
    hold web.test
    hold second.test
    hold private.test
    hold six.test 'GET / HTTP/1.1\r\nHost: other.test\r\n\r\n'
    sbx update --set allow=web.test:7,six.test:7 --set allow-private=none "$ID"
    for host in second private six; do
        await text "held-$host.test.out" ECONNRESET
    done
    sbx exec "$ID" pkill -USR1 -f 'probe.py hol[d]'
    await text held-web.test.out 'still echoes'
}

@test "a connection made under * ends when * goes, since the names on it were never read" {
    allow '*:7'
    start_idle
    hold web.test
    sbx update --set allow=web.test:7 "$ID"
    await text held-web.test.out ECONNRESET
}

# bats test_tags=gateway
@test "a sandbox that began with no gateway gains a host, by the files as they were at its start" {
    ceiling '{"allow": "web.test,127.0.0.1:8080", "allow-private": "private.test"}'
    enter_command "$NEAR"
    background "${ENTER[@]}" /usr/bin/python3 -IS "$NETWORK/probe.py" serve 127.0.0.1:8080 >near.out
    await text near.out ready
    start_idle
    run -1 find_gateway
    echo '198.51.100.7 web.test' | sbx exec "$ID" sh -c 'cat >/etc/hosts; echo nameserver 10.9.0.10 >/etc/resolv.conf'
    assert_contains "$(<hosts)" web.test
    sbx update --set allow=web.test "$ID"
    echo '127.0.0.1 localhost' >hosts
    fetch web.test other.test private.test 127.0.0.1:8080
    assert_lines hello failed failed failed
    assert_contains "$stderr" 'agentsbx: refused other.test'
    assert_equal "$(<"$WORLD/web.log")" '::ffff:203.0.113.10 web.test /hello'
    sbx update --set allow=127.0.0.1:8080 --set allow-private=private.test "$ID"
    fetch web.test private.test 127.0.0.1:8080
    assert_lines failed hello 'from 127.0.0.1'
    assert_updates '["allow none web.test", "allow web.test 127.0.0.1:8080", "allow-private none private.test"]'
    sbx update --set allow=none "$ID"
    run -7 sbx exec "$ID" curl -s http://127.0.0.1:8080
}

@test "it holds for a container that is created or paused, and replaces a gateway that died" {
    ceiling '{"allow": "web.test,other.test"}'
    workload payload idle
    sbx_create
    sbx update --set allow=web.test "$ID"
    sbx start "$ID"
    fetch web.test other.test
    assert_lines hello failed
    ((EUID == 0)) || return 0
    sbx pause "$ID"
    find_gateway
    kill -KILL "$GATEWAY"
    await exit "$GATEWAY"
    sbx update --set allow=other.test "$ID"
    sbx resume "$ID"
    fetch web.test other.test
    assert_lines failed hello
}

@test "a request beyond a ceiling, a fixed key and a bad value get one line, and change nothing" {
    refused() {
        run ! sbx update "${@:2}" "$ID"
        assert_error "$1"
    }
    ceiling '{"allow": "web.test", "timeout": "1h"}'
    start_idle
    before=$(<"$STATE_ROOT/$ID/plan.json")
    refused 'allow=other.test is beyond the ceiling of web.test' --set timeout=1m --set allow=other.test
    refused 'allow-private=web.test is beyond the ceiling' --set allow-private=web.test
    refused 'timeout=2h is beyond the ceiling of 1h' --set timeout=2h
    refused 'proxy is fixed' --set proxy=none
    refused 'level is fixed' --set level=light
    refused 'the nearest is "allow"' --set alow=web.test
    refused 'write KEY=VALUE' --set allow
    refused 'is not a destination' --set 'allow=a b'
    refused 'for a sandbox that can sleep' --set idle-timeout=1m
    assert_equal "$(<"$STATE_ROOT/$ID/plan.json")" "$before"
    assert_updates '[]'
    if ((EUID == 0)); then
        sbx_background exec "$ID" python3 -IS /world/probe.py serve 0.0.0.0:4 >squatter.out 2>&1
        await text squatter.out ready
        refused "the gateway's port 4 is taken" --set allow=web.test
        assert_equal "$(<"$STATE_ROOT/$ID/plan.json")" "$before"
    fi
    sbx delete --force "$ID"
    PROFILE=minimal start_idle
    PROFILE=minimal refused 'while network is engine' --set allow=web.test
    sbx delete --force "$ID"
    PROFILE=off start_idle
    PROFILE=off refused 'level off' --set timeout=1m
}

@test "a deadline is extended, and shortened" {
    local seconds=$((3 * ${TEST_SLOWNESS:-1}))
    add_env "AGENTSBX_TIMEOUT=${seconds}s"
    start_idle
    sbx update --set timeout=1h "$ID"
    sbx exec "$ID" sleep "$seconds"
    assert_state running
    sbx update --set timeout=1s "$ID"
    assert_exit "$PID" 124
    assert_contains "$(<"$ERR")" 'longer than timeout=1s'
    assert_updates "[\"timeout ${seconds}s 1h\", \"timeout 1h 1s\"]"
}

@test "a snapshot has the new value, and a rollback does not undo a later one" {
    ceiling '{"allow": "web.test,other.test"}'
    SBX_FLAGS=(--set root=ephemeral)
    start_idle
    sbx update --set allow=web.test "$ID"
    sbx snapshot --files-only "$ID" open
    sbx update --set allow=other.test "$ID"
    sbx rollback "$ID" open
    fetch web.test other.test
    assert_lines failed hello
    assert_json "$(<"$DATA_FOLDER/snapshots/open/snapshot.json")" '.snapshot.policy.keys.allow.value.list == ["web.test"]'
}

@test "in a pod it changes the network of all, within the ceilings of each" {
    write_policy '{"profiles": {"standard": {"ceiling": {"allow": "web.test,other.test"}},
                                "narrow": {"ceiling": {"allow": "web.test"}}}}'
    start_idle
    first=$ID
    use_id "$first-second"
    PROFILE=narrow start_idle
    run ! sbx update --set allow=other.test "$first"
    assert_error "$ID shares its network" 'beyond the ceiling'
    sbx update --set allow=web.test --set timeout=1h "$first"
    PROFILE=narrow fetch web.test
    assert_lines hello
    assert_updates '["allow none web.test"]'
    use_id "$first-third"
    start_idle
    fetch web.test
    assert_lines hello
    sbx delete --force "$first"
    sbx update --set allow=none "$ID"
    ID=$first-second PROFILE=narrow fetch web.test
    assert_lines failed
}

@test "try gains a host on the host's own network" {
    ceiling '{"allow": "127.0.0.1:8080"}'
    background /usr/bin/python3 -IS "$NETWORK/probe.py" serve 127.0.0.1:8080 >server.out
    await text server.out ready
    sbx try --detach --name "$ID" -- sleep 1000
    run -7 sbx exec "$ID" curl -s http://127.0.0.1:8080
    sbx update --set allow=127.0.0.1:8080 "$ID"
    run -0 --separate-stderr sbx exec "$ID" curl -sS http://127.0.0.1:8080
    assert_lines 'from 127.0.0.1'
}
