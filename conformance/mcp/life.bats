load mcp

@test "after SIGKILL of the server no sandbox or snapshot is left, and the draft can be applied" {
    local children
    mkdir project gate
    start_server --workspace project --rw gate:/gate
    succeeds write_file '{"path":"note","content":"kept"}'
    succeeds run_code '{"code":"x = 1"}'
    succeeds snapshot '{"name":"s"}'
    send "$(request 1 run '{"command":"touch /gate/begun; sleep 600"}')"
    await file gate/begun
    mapfile -t children < <(pgrep --parent "$SERVER")
    kill -KILL "$SERVER"
    await exit "${children[@]}"
    SERVER=
    assert_equal "$(sbx list --quiet)$(sbx snapshots --format json)" '[]'
    [[ ! -e project/note ]]
    sbx apply "$ID"
    assert_equal "$(<project/note)" kept
}

@test "SIGKILL of the server's whole process group leaves no sandbox either" {
    local janitor
    SBX_WRAPPER=(setsid)
    start_server
    succeeds run '{"command":"true"}'
    janitor=$(janitor)
    kill -KILL -- "-$SERVER"
    SERVER=
    await exit "$janitor"
    assert_equal "$(sbx list --quiet)" ''
}

@test "a sandbox that has ended is made again, on the same draft, and the model is told once" {
    mkdir project
    start_server --workspace project
    succeeds run_code '{"code":"x = 1; open(\"note\", \"w\").write(\"kept\")"}'
    sbx kill "$ID" KILL
    succeeds run '{"command":"cat note"}'
    assert_contains "$TEXT" kept 'had ended (signaled)'
    succeeds run_code '{"code":"\"x\" in dir()"}'
    assert_matches "$TEXT" '^False'
    sbx delete --force "$ID"
    succeeds run '{"command":"true"}'
    succeeds run '{"command":"cat note"}'
    assert_equal "$TEXT" kept
}

@test "the end of the input ends a running call, the sandbox and the server, and names the draft" {
    mkdir project gate
    start_server --workspace project --rw gate:/gate
    send "$(request 1 run '{"command":"touch /gate/begun; sleep 600"}')"
    await file gate/begun
    stop_server
    assert_equal "$(sbx list --quiet)" ''
    assert_contains "$(<server.err)" "draft $ID"
}

@test "it works with no variable at all, and answers what came before the end of its input" {
    SBX_WRAPPER=(env -i) SBX_FLAGS=(--records "$RECORDS")
    start_server
    succeeds run '{"command":"true"}'
    request 1 run '{"command":"echo last"}' | tr -d '\n' >&"$REQUESTS"
    stop_server
    receive
    assert_json "$ANSWER" '.result.content[0].text == "last\n"'
}

@test "--in-place writes the workspace itself" {
    mkdir project
    start_server --workspace project --in-place
    succeeds write_file '{"path":"note","content":"now"}'
    assert_equal "$(<project/note) $(sbx drafts --quiet)" 'now '
}

@test "another's sandbox of the same name is neither used nor deleted" {
    sbx try --detach --name "$ID" -- sleep 600
    start_server
    fails run '{"command":"true"}'
    assert_contains "$TEXT" 'cannot start' exists
    stop_server
    assert_state running
}

@test "try --idle has no process but the keeper, in a fork too, and ends at a signal" {
    run sbx try --idle -- true
    assert_error 'use it with --detach'
    sbx --set root=ephemeral try --detach --idle --name "$ID"
    sbx snapshot --files-only "$ID" s
    sbx fork s copy
    assert_equal "$(sbx exec copy ps -eo comm= | grep -v keeper)" ps
    sbx kill copy
    assert_json "$(sbx result --wait copy)" '.signal == 15'
}
