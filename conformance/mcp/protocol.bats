load mcp

@test "each revision is answered in its own way, and nothing is made until a tool runs" {
    start_server
    ask '{"jsonrpc":"2.0","id":0,"method":"initialize","params":{"protocolVersion":"2024-11-05"}}'
    assert_json "$ANSWER" '.id == 0 and .result.protocolVersion == "2024-11-05" and .result.resultType == null'
    ask '{"jsonrpc":"2.0","id":"0","method":"initialize","params":{"protocolVersion":"1999-01-01"}}'
    assert_json "$ANSWER" '.id == "0" and .result.protocolVersion == "2025-11-25"'
    send '{"jsonrpc":"2.0","method":"notifications/initialized"}' '' '{"jsonrpc":"2.0","id":9,"result":{}}'
    ask '{"jsonrpc":"2.0","id":1,"method":"tools/list"}'
    assert_json "$ANSWER" '.id == 1 and ([.result.tools[].name] | join(" ")) ==
        "run run_code process read_file write_file edit_file diff snapshot rollback"'
    assert_lacks "$ANSWER" outputSchema ttlMs

    local meta='"params":{"_meta":{"io.modelcontextprotocol/protocolVersion":"2026-07-28"}}'
    ask '{"jsonrpc":"2.0","id":2,"method":"server/discover",'"$meta}"
    assert_json "$ANSWER" '.result | .supportedVersions[0] == "2026-07-28" and .resultType == "complete"'
    ask '{"jsonrpc":"2.0","id":3,"method":"tools/list",'"$meta}"
    assert_json "$ANSWER" '.result | .ttlMs == 0 and .cacheScope == "private" and .resultType == "complete"'
    ask '{"jsonrpc":"2.0","id":4,"method":"tools/list",'"${meta/2026/2031}}"
    assert_json "$ANSWER" '.error | .code == -32022 and .data.requested == "2031-07-28" and (.data.supported | length) == 5'
    assert_equal "$(sbx list --quiet)$(pgrep --parent "$SERVER")" ''

    ask '{"jsonrpc":"2.0","id":5,"method":"tools/call","params":{"name":"diff"}}'
    assert_json "$ANSWER" '.result.isError == false'
    assert_equal "$(sbx list --quiet)" "$ID"
}

@test "bad lines get an error, with their id where they have one, and harm no other call" {
    mkdir gate && mkfifo gate/open
    start_server --rw gate:/gate
    send "$(request 1 run '{"command":"cat /gate/open"}')"
    ask '{"jsonrpc":'
    assert_json "$ANSWER" '.id == null and .error.code == -32700'
    ask "$(request '"nul"' write_file '{"path":"a","content":"\u0000"}')"
    assert_json "$ANSWER" '.id == "nul" and .error.code == -32700'
    ask '[{"jsonrpc":"2.0","id":2,"method":"ping"}]'
    assert_json "$ANSWER" '.error.code == -32600'
    ask '{"jsonrpc":"2.0","id":{},"method":"ping"}'
    assert_json "$ANSWER" '.id == null and .error.code == -32600'
    ask '{"jsonrpc":"2.0","id":3,"method":"resources/list"}'
    assert_json "$ANSWER" '.id == 3 and .error.code == -32601'
    ask "$(request 4 apply '{}')"
    assert_json "$ANSWER" '.id == 4 and .error.code == -32602'
    {
        printf '{"params":{"id":7,"text":"\\",'
        head -c 9M /dev/zero | tr '\0' x
        echo '"},"id":5}'
    } >&"$REQUESTS"
    receive
    assert_json "$ANSWER" '.id == 5 and (.error.message | contains("8 MiB"))'

    fails run '{}'
    assert_contains "$TEXT" 'command is missing'
    fails run '{"command":"true","timeout":"5"}'
    assert_contains "$TEXT" 'timeout must be a number'
    fails run '{"command":"true","timeout":-1}'
    fails run '{"command":"true","env":{}}'
    assert_contains "$TEXT" 'it takes command, timeout, background'
    fails run_code '{"code":"1","language":"cobol"}'
    assert_contains "$TEXT" 'python, javascript'
    succeeds run '{"command":"true","timeout":null}'

    echo unharmed >gate/open
    receive
    assert_json "$ANSWER" '.id == 1 and .result.content[0].text == "unharmed\n"'
}

@test "edits and cells that are sent at once keep their order, and a waiting call can be cancelled" {
    local step
    start_server
    succeeds write_file '{"path":"/tmp/count","content":"0"}'
    succeeds run_code '{"code":"seen = []"}'
    for step in 1 2 3 4 5; do
        request "$step" edit_file '{"path":"/tmp/count","old":"'$((step - 1))'","new":"'"$step"'"}'
        request "1$step" run_code '{"code":"seen.append('"$step"')"}'
    done >calls
    echo '{"jsonrpc":"2.0","method":"notifications/cancelled","params":{"requestId":14}}' >>calls
    cat calls >&"$REQUESTS"
    for step in {1..9}; do
        receive
        assert_contains "$ANSWER" '"isError":false'
    done
    succeeds run_code '{"code":"print(seen, open(\"/tmp/count\").read())"}'
    assert_equal "$TEXT" '[1, 2, 3, 5] 5'
}

@test "a worker that dies fails its own call alone" {
    mkdir gate
    start_server --rw gate:/gate
    send "$(request 1 run '{"command":"touch /gate/begun; sleep 600"}')"
    await file gate/begun
    kill -KILL "$(pgrep --parent "$SERVER" --exact agentsbx-agent)"
    receive
    assert_json "$ANSWER" '.id == 1 and .result.isError'
    succeeds run '{"command":"echo again"}'
    assert_equal "$TEXT" again
}

@test "bad flags fail at the start, in one line" {
    run sbx mcp --workspace missing </dev/null
    assert_error missing
    run sbx mcp --in-place </dev/null
    assert_error 'needs a workspace'
    PROFILE=off run sbx mcp </dev/null
    assert_error 'needs a policy'
}

@test "an answer that cannot be written ends the server with an error" {
    run -1 sbx_to_full mcp <<<'{"jsonrpc":"2.0","id":1,"method":"ping"}'
    assert_error 'answer the client: no space left on device'
}
