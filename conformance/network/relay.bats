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

@test "a wildcard's oldest names make room, and their addresses lead to no other name" {
    allow '*.wild.test:7'
    sandbox 'probe many-names wild.test 4200'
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
