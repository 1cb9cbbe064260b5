#!/usr/bin/env bats
# The recipe for Pyodide in docs/webassembly.md.

load ../cells/cells

FLAGS=(--ro pyodide:/opt/pyodide -e PATH=/opt/pyodide:/usr/bin:/bin)

setup() {
    harness_setup
    cp -r "$BATS_TEST_DIRNAME/../../contrib/examples/pyodide" pyodide
    cp -r "$("$BATS_TEST_DIRNAME/install-pyodide")" pyodide/node_modules
}

start_pyodide() {
    sbx try --detach --idle --name "$ID" "${FLAGS[@]}"
}

@test "cells run in Pyodide, with variables, streams, forms, errors, await and the policy" {
    start_pyodide
    assert_value "$(py 'import sys; prices = [3, 4, 5]; sys.platform')" "'emscripten'"
    assert_json "$(py 'print("é", end=""); print("err", file=sys.stderr); sum(prices)')" \
        '[.stdout, .stderr, .value] == ["é", "err\n", "12"] and any(.variables[]; .name == "prices")'
    assert_json "$(py 'type("T", (), {"_repr_html_": lambda _: "<b>6</b>"})()')" \
        '.outputs == [{mimeType: "text/html", data: "<b>6</b>"}]'
    assert_json "$(py '1 / 0')" '.error.name == "ZeroDivisionError" and .record.exitCode == 1
        and (.error.traceback | contains("1 / 0") and (contains("_pyodide") | not))'
    assert_json "$(py 'def (')" '.error.name == "SyntaxError"'
    assert_json "$(py 'exit(3)')" '.error.name == "SystemExit" and .stateLost == false'
    assert_value "$(py 'import asyncio; await asyncio.sleep(0, "awaited")')" "'awaited'"
    assert_value "$(py "len('$(head -c 300000 /dev/zero | tr '\0' x)')")" 300000
    assert_json "$(py 'print("x" * 3000000)')" '.record.stdout.droppedBytes > 0'
    assert_json "$(py 'API_KEY="sk-Zq81xVb27Lm40pTw"; print(API_KEY)')" '.stdout | test("^[*]+\n$")'

    assert_json "$(py 'while True: pass' --timeout 1s)" '.error.name == "TimeoutError" and .stateLost == false'
    assert_value "$(py 'sum(prices)')" 12
    # Python can reach Node, which is why it needs the sandbox.
    assert_value "$(py "import js; js.process.pid > 0")" True
}

@test "an interpreter that cannot be interrupted is killed, and the next cell has a new one" {
    start_pyodide
    py 'kept = 1' >/dev/null
    assert_json "$(py 'import js; js.eval("for (;;);")' --timeout 1s)" '.error.name == "TimeoutError" and .stateLost'
    assert_json "$(py kept)" '.error.name == "NameError"'
}

@test "a folder without Pyodide says what failed" {
    start_pyodide
    rm -r pyodide/node_modules
    assert_json "$(py 1)" '.error | contains("Cannot find module")'
}

@test "the same flags serve MCP, under gVisor" {
    local PROFILE=gvisor
    sbx_command
    coproc SERVER { "${SBX[@]}" mcp "${FLAGS[@]}" 3>&- 4>&-; }
    local server=$! answer input=${SERVER[1]}
    echo '{"jsonrpc": "2.0", "id": 1, "method": "initialize", "params": {"protocolVersion": "2025-06-18"}}' >&"$input"
    read -r answer <&"${SERVER[0]}"
    jq -cn '{jsonrpc: "2.0", id: 2, method: "tools/call", params: {name: "run_code", arguments:
        {code: "import js, sys; sys.platform, js.process.platform"}}}' >&"$input"
    read -r answer <&"${SERVER[0]}"
    assert_contains "$answer" "('emscripten', 'linux')"
    exec {input}>&-
    wait "$server"
}
