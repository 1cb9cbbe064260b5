#!/usr/bin/env bats
# An agent's session under gVisor: cells, file calls and snapshots through MCP.

load ../mcp/mcp
# shellcheck disable=SC2034 # the harness reads it
PROFILE=gvisor

@test "cells keep their state on gVisor's kernel, and are interrupted or killed at a deadline" {
    start_server
    succeeds run_code '{"code":"import os; n = 6; os.uname().release"}'
    assert_equal "$TEXT" "'4.4.0'"
    fails run_code '{"code":"while True: pass","timeout":'"${TEST_SLOWNESS:-1}"'}'
    assert_contains "$TEXT" 'keeps its state'
    fails run_code '{"code":"import socket; socket.create_connection((\"192.0.2.1\", 80))"}'
    assert_contains "$TEXT" 'the network was tried'
    fails run_code '{"code":"socket.create_connection((\"127.0.0.1\", 80))"}'
    assert_lacks "$TEXT" 'the network was tried'
    succeeds run_code '{"code":"n * 7"}'
    assert_equal "$TEXT" 42
    fails run_code '{"code":"import signal; signal.signal(2, signal.SIG_IGN)\nwhile True: pass","timeout":'"${TEST_SLOWNESS:-1}"'}'
    assert_contains "$TEXT" 'state is lost'
    succeeds run_code '{"code":"\"n\" in dir()"}'
    assert_equal "$TEXT" False
    succeeds run '{"command":"pgrep -c python3"}'
    assert_equal "$TEXT" 2
    assert_json "$(sbx result --execs "$ID")" 'all(.isolation == "gvisor")
        and (map(select(.cell))[0].selfReported | index("exitCode"))'
}

@test "file calls and a rollback reach the guest, and the draft shows what changed" {
    mkdir project
    start_server --workspace project
    succeeds write_file '{"path":"note","content":"one\n"}'
    succeeds snapshot '{"name":"s"}'
    succeeds edit_file '{"path":"note","old":"one","new":"two"}'
    succeeds run '{"command":"cat note"}'
    assert_equal "$TEXT" two
    succeeds read_file '{"path":"/proc/version"}'
    assert_contains "$TEXT" 4.4.0
    succeeds rollback '{"name":"s"}'
    succeeds diff '{}'
    assert_contains "$TEXT" +one
    [[ ! -e project/note ]]
}
