#!/usr/bin/env bats
# Connections that are let through: their bytes, their limits, loopback and ingress.
# bats file_tags=own

load network

@test "a server that speaks first, a half-close and an urgent byte all get through" {
    allow web.test:9,web.test:7
    sandbox 'probe half-close web.test'
    assert_lines hello True
}

@test "stalled peers hold up no one else and lose no byte" {
    allow web.test:7
    sandbox 'probe slow-peers web.test'
    assert_lines True True
}

@test "idle connections over the limit are refused until one closes" {
    allow web.test:7
    SBX_FLAGS+=(--set connection-rate=none)
    sandbox 'probe crowd web.test 256'
    assert_lines False True
    assert_notices 'refused web.test:7: too many connections are open (connections=256)'
    assert_record '.violations == [{key: "connections", detail: "web.test:7", count: 1}]'
}

@test "connections over the rate wait, and none is lost" {
    allow 203.0.113.10:7
    SBX_FLAGS+=(--set connection-rate=20)
    sandbox 'probe burst 203.0.113.10 50'
    assert_lines 50
    assert_contains "$stderr" 'agentsbx: new connections are being delayed: connection-rate is 20'
    assert_record '[.violations[].key] == ["connection-rate"]'
}

@test "look-ups keep to connection-rate, and the audit log counts them" {
    allow 'web.test,*.wild.test'
    SBX_FLAGS+=(--set connection-rate=20)
    sandbox 'probe ask 127.0.0.1 web.test 16 >/dev/null; probe flood wild.test 0.5'
    asked=$(grep wild "$WORLD/dns.log" | sort -u | wc -l)
    assert_notices 'look-ups are being delayed: connection-rate is 20 a second'
    assert_record ".wallSeconds * 20 + 60 >= $asked and $asked >= 18 and $output > 200"
    assert_audit "map(select(.event == \"lookups\") | [.allow, .count]) ==
        [[\"web.test\", 2], [\"*.wild.test\", $asked]]"
}

@test "stalled downloads hold a bounded amount of the kernel's memory" {
    allow web.test:19
    workload python3 -IS /world/probe.py stalled-downloads web.test 24
    sbx_start
    await text "$OUT" ready
    run -0 within "$NEAR" ss --tcp --numeric --memory --no-header --oneline dport = :19
    # The size of each receive buffer, in KiB.
    sizes=$(grep -o ',rb[0-9]*' <<<"$output" | cut -c4- | jq --slurp 'map(. / 1024) | sort')
    assert_json "$sizes" 'length == 24 and (.[:20] | unique) == [128] and .[-1] > 128'
}

@test "the sandbox binds its own host name and reaches itself by it, with or without a gateway" {
    echo '203.0.113.1 box' >>hosts
    config '.hostname = "box"'
    sandbox 'probe own-name'
    assert_lines '203.0.113.1 reached'
    allow 'web.test,203.0.113.0/24:*'
    sandbox 'probe own-name; get http://web.test'
    assert_lines '203.0.113.1 reached' hello
    assert_notices
}

@test "a wildcard's oldest names make room, and their stand-in addresses lead to no other name" {
    echo '*.six.test 2001:db8:1::10' >>"$WORLD/zone"
    allow '*.six.test:7'
    SBX_FLAGS+=(--set connection-rate=none)
    sandbox 'probe many-names six.test 4200'
    assert_lines '4200 False False True'
    assert_contains "$stderr" 'refused 198.18.16.0:7: this address no longer stands for a name'
}

@test "the workload's own servers work on loopback, on ports 53, 80 and 443 too" {
    allow web.test,web.test:7
    sandbox 'echo "nameserver 127.0.0.11" >/etc/resolv.conf; probe own-servers web.test'
    assert_lines {53,80,443,8080}' tcp udp True'
    assert_notices
}

@test "a loopback entry reaches the outer namespace's server, on that port alone" {
    set_namespace network "/proc/$FAR/ns/net"
    allow '127.0.0.1:8080,[::1]:8080'
    sandbox 'get http://127.0.0.1:8080; get "http://[::1]:8080"; get http://127.0.0.1'
    assert_lines hello hello failed
}

# bats test_tags=gateway
@test "ingress relays the listed ports only, and not as from loopback" {
    SBX_FLAGS=(--set 'ingress=80,81,82')
    workload python3 -IS /world/probe.py serve 0.0.0.0:80 ::1:81 0.0.0.0:8080
    sbx_start
    await text "$OUT" ready
    run -0 within "$FAR" curl -sSg http://203.0.113.1 'http://[2001:db8:1::1]' http://203.0.113.1:81
    assert_lines 'from 198.18.0.2' 'from 198.18.0.2' 'from 2001:2::2'
    run -7 within "$FAR" curl -s http://203.0.113.1:8080
    run ! within "$FAR" curl -s http://203.0.113.1:82
    sbx delete --force "$ID"
    assert_audit 'any(.direction == "inbound" and .address == "203.0.113.10" and .port == 81
        and .sentBytes == 34 and .receivedBytes > 0)'
}

@test "ingress takes an address and a host port, and reaches a server on the sandbox's own address" {
    SBX_FLAGS=(--set 'ingress=8000:80,203.0.113.1:8001:81,[2001:db8:1::1]:8002:80,127.0.0.1:82')
    workload python3 -IS /world/probe.py serve 127.0.0.1:80 203.0.113.1:81 0.0.0.0:82
    sbx_start
    await text "$OUT" ready
    run -0 within "$FAR" curl -sSg 203.0.113.1:{8000,8001} '[2001:db8:1::1]:8002'
    assert_lines 'from 198.18.0.2' 'from 198.18.0.2' 'from 198.18.0.2'
    for closed in 203.0.113.1:{80,82,8002}; do
        run -7 within "$FAR" curl -s "$closed"
    done
    run -0 within "$NEAR" curl -sS 127.0.0.1:82
}

@test "under try, ingress listens on the host's loopback unless it names an address" {
    SBX_FLAGS=(--set 'ingress=8000,0.0.0.0:8001:8000')
    sbx try --detach --name "$ID" --output out --workspace "$WORLD" -- \
        python3 -IS probe.py serve 127.0.0.1:8000
    await text out ready
    run -0 curl -sSg 127.0.0.1:8000 '[::1]:8000' 127.0.0.2:8001
    run -7 curl -s 127.0.0.2:8000
    assert_equal "$(ss -Htln | awk '{print $4}' | sort | xargs)" '0.0.0.0:8001 127.0.0.1:8000 [::1]:8000'
}

# bats test_tags=root
@test "try's ingress stays on loopback after a rollback and after a sleep" {
    SBX_FLAGS=(--set ingress=8000 --set root=ephemeral)
    sbx try --detach --persist --name "$ID" -- sleep 600
    SBX_FLAGS=()
    for step in "snapshot --files-only $ID one" "rollback $ID one" "suspend $ID"; do
        # shellcheck disable=SC2086 # a command and its arguments
        sbx $step
        sbx exec "$ID" true
        assert_equal "$(ss -Htln | awk '{print $4}' | sort | xargs)" '127.0.0.1:8000 [::1]:8000'
    done
}

# bats test_tags=root
@test "on the host's network, ingress listens on every address and the host name can be bound" {
    drop_namespace network
    echo '198.51.100.9 box' >>hosts
    config '.hostname = "box"'
    SBX_FLAGS=(--set ingress=8000)
    start_idle
    assert_equal "$(ss -Htln | awk '{print $4}' | sort | xargs)" '0.0.0.0:8000 [::]:8000'
    run -0 sbx exec "$ID" python3 -IS /world/probe.py own-name
    assert_lines '198.51.100.9 reached'
}

@test "an ingress address that the host lacks fails the start, by name" {
    SBX_FLAGS=(--set ingress=203.0.113.99:8080)
    run sbx_run
    assert_error ingress '203.0.113.99 is not an address of this host'
}

@test "an ingress port that is taken fails the start, by name" {
    set_namespace network "/proc/$FAR/ns/net"
    SBX_FLAGS=(--set ingress=8080)
    run sbx_run
    assert_error ingress 8080 'address already in use'
}

# bats test_tags=root
@test "the gateway works with IPv6 switched off inside" {
    config '.linux.sysctl["net.ipv6.conf.all.disable_ipv6"] = "1"'
    allow six.test
    sandbox 'get http://six.test'
    assert_lines hello
}

@test "c-ares keeps no cache of its own, which from 1.31 on would grow without bound" {
    echo 'kept.wild.test TXT:text 300' >>"$WORLD/zone"
    allow '*.wild.test'
    sandbox 'probe ask 127.0.0.1 kept.wild.test 16 16'
    assert_lines '0/1 0/1' '0/1 0/1'
    assert_equal "$(wc -l <"$WORLD/dns.log")" 4
}
