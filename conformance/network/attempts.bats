#!/usr/bin/env bats
# The notice for a command that fails after trying the network, in a sandbox with no gateway.
# bats file_tags=own

load network

NOTICE="the network was tried, and this sandbox has none (network=isolated, allow=none): retrying won't help until allow names the host"

@test "a command that fails after a look-up or a connection is told why, once" {
    local server url
    for server in 127.0.0.11 ::1 203.0.113.53; do
        echo "nameserver $server" >resolv.conf
        workload curl -s http://web.test http://git.test
        run -6 --separate-stderr sbx_run
        assert_notices "$NOTICE"
    done
    for url in 198.51.100.7 '[2001:db8:1::10]'; do
        workload curl -sg "http://$url"
        run -7 --separate-stderr sbx_run
        assert_notices "$NOTICE"
    done
    assert_record '.violations == [{key: "network", detail: "isolated", count: 1}]'
}

@test "a command that retries until its deadline is told too" {
    SBX_FLAGS=(--set timeout=1s)
    workload_sh 'curl -s http://web.test || payload idle'
    run -124 --separate-stderr sbx_run
    assert_contains "$stderr" "$NOTICE"
}

@test "a command that succeeds anyway, or fails without trying, is told nothing" {
    sandbox 'get http://web.test'
    assert_lines failed
    assert_notices
    workload curl -s http://localhost:81
    run -7 --separate-stderr sbx_run
    assert_notices
}

@test "an exec hears of its own attempt, and not of an earlier one's" {
    start_idle
    run -6 --separate-stderr sbx exec "$ID" curl -s http://web.test
    assert_notices "$NOTICE"
    run -3 --separate-stderr sbx exec "$ID" sh -c 'exit 3'
    assert_notices
}

@test "try tells of it" {
    run -6 --separate-stderr sbx try -- curl -s http://web.test
    assert_notices "$NOTICE"
}
