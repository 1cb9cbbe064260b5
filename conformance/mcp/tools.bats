load mcp

@test "descriptions give the policy in force, and no call passes it" {
    SBX_FLAGS=(--set file-size=300m --set exec-timeout=20s --set 'allow=example.org')
    mkdir project
    start_server --workspace project -e AGENTSBX_OUTPUT=200KiB
    ask '{"jsonrpc":"2.0","id":0,"method":"tools/list"}'
    assert_contains "$(jq -r '.result.tools[0].description' <<<"$ANSWER")" file-size=300MiB 'at most 20s' \
        example.org output=200KiB "agentsbx apply $ID" "$WORK/project" 'smaller pieces'
    fails run '{"command":"touch ran","timeout":21}'
    assert_contains "$TEXT" exec-timeout=20s background
    fails run_code '{"code":"open(\"ran\", \"w\")","timeout":21}'
    fails run '{"command":"echo begun; sleep 600","timeout":0.5}'
    assert_contains "$TEXT" 'exit code 124 (timeout)' 'raise timeout'
    succeeds run '{"command":"ls"}'
    assert_equal "$TEXT" '(no output)'
    assert_json "$(sbx result --execs "$ID")" '.[-1].policy["exec-timeout"] == "20s"'
}

@test "a call's own deadline is under a minute" {
    start_server
    fails run '{"command":"[[ -n $BASH ]] && echo out; echo err >&2; exit 3"}'
    assert_equal "$TEXT" $'out\n[stderr]\nerr\nagentsbx: exit code 3'
    assert_json "$(sbx result --execs "$ID")" '.[-1].policy["exec-timeout"] == "50s"'
}

@test "a long output gives its head and tail, and all of it by pages" {
    local offset=0
    start_server
    succeeds run '{"command":"seq -f é%g 12000"}'
    ((${#TEXT} < 33 * 1024))
    assert_matches "$TEXT" '^é1.*id "(output-1)".*é12000$'
    assert_lacks "$TEXT" '�'
    while [[ $TEXT != *'ends here'* ]]; do
        succeeds process '{"id":"output-1","action":"read","offset":'"$offset}"
        offset=${TEXT##* }
        printf %s "${TEXT%$'\n'agentsbx:*}"
    done >pages
    assert_equal "$(tr -d '\n' <pages | cksum)" "$(seq -f é%g 12000 | tr -d '\n' | cksum)"
    succeeds run '{"command":"printf \"a\\0b\\377\""}'
    assert_equal "$TEXT" 'a�b�'
}

@test "a background process is fed, read and killed, and pkill leaves the sandbox" {
    local id
    start_server
    succeeds run '{"command":"touch /tmp/kept; sleep 600 & cat","background":true}'
    id=$(grep -o 'exec-[0-9a-f]*' <<<"$TEXT")
    succeeds process '{"id":"'"$id"'","action":"write","input":"one\n"}'
    succeeds process '{"id":"'"$id"'","action":"read"}'
    assert_equal "$TEXT" $'one\nagentsbx: it is still running: read on at offset 4'
    succeeds process '{"id":"'"$id"'","action":"write","input":"two\n"}'
    succeeds process '{"id":"'"$id"'","action":"read","offset":4}'
    assert_matches "$TEXT" '^two'
    succeeds process '{"id":"'"$id"'","action":"kill"}'
    succeeds process '{"id":"'"$id"'","action":"read","offset":8}'
    assert_contains "$TEXT" 'exit code 137'
    fails process '{"id":"'"$id"'","action":"write","input":"three"}'
    succeeds run '{"command":"pkill sleep || echo none"}'
    assert_equal "$TEXT" none
    succeeds run '{"command":"ls /tmp/kept"}'
}

@test "files: exact edits, pictures, and secrets that stay hidden and intact" {
    mkdir project
    printf '#!/bin/sh\nkey=Zx81-secret-value\nsame same\n' >project/-tool
    chmod 755 project/-tool
    start_server --workspace project -e API_KEY=Zx81-secret-value
    fails edit_file '{"path":"-tool","old":"same","new":"x"}'
    assert_contains "$TEXT" 'more than once'
    fails edit_file '{"path":"-tool","old":"absent","new":"x"}'
    succeeds edit_file '{"path":"-tool","old":"same same","new":"$(é)"}'
    succeeds read_file '{"path":"-tool"}'
    assert_contains "$TEXT" 'key=*****************' '$(é)'
    succeeds diff '{}'
    assert_contains "$TEXT" '+$(é)' 'key=****'
    assert_contains "$(sbx diff --patch "$ID")" ' key=Zx81-secret-value' 100755

    succeeds run '{"command":"{ printf GIF89a; head -c 2M /dev/urandom; } | tee /tmp/a.gif | cksum"}'
    local sum=$TEXT
    send "$(request 1 read_file '{"path":"/tmp/a.gif"}')"
    head -n 1 <&"$ANSWERS" | jq -r '.result.content[] | select(.mimeType == "image/gif").data' >picture
    assert_equal "$(base64 -d picture | cksum)" "$sum"
    fails read_file '{"path":"/bin/sh"}'
    fails read_file '{"path":"/dev/zero"}'
    fails write_file '{"path":"/usr/new","content":""}'
}

@test "no argument names a path of the host, or the operator's snapshot" {
    local path
    echo 'of the host' >private
    mkdir project && ln -s "$WORK/private" project/link
    start_server --workspace project
    succeeds write_file '{"path":"a:b/c","content":"inside"}'
    succeeds read_file '{"path":"a:b/c"}'
    assert_equal "$TEXT" inside
    for path in "$WORK/private" ../private link; do
        fails read_file '{"path":"'"$path"'"}'
        fails edit_file '{"path":"'"$path"'","old":"host","new":"guest"}'
        ask "$(request 0 write_file '{"path":"'"$path"'","content":"guest"}')"
    done
    fails process '{"id":"../../../test/private","action":"write","input":"guest"}'
    fails process '{"id":"output-../state.json","action":"read"}'
    assert_equal "$(<private) $(ls project)" 'of the host link'

    sbx snapshot --files-only "$ID" theirs 2>/dev/null
    fails rollback '{"name":"theirs"}'
    succeeds snapshot '{"name":"../theirs"}'
    stop_server
    assert_equal "$(sbx snapshots --format json | jq -r '.[].name')" theirs
}

@test "snapshots and diff need no workspace, and a name can be used again" {
    start_server
    succeeds snapshot '{"name":"s"}'
    succeeds write_file '{"path":"/tmp/note","content":"one"}'
    succeeds snapshot '{"name":"s"}'
    assert_json "$(sbx snapshots --format json)" 'length == 1'
    succeeds diff '{}'
    assert_contains "$TEXT" 'A /tmp/note'
    succeeds write_file '{"path":"/tmp/note","content":"two"}'
    succeeds rollback '{"name":"s"}'
    succeeds read_file '{"path":"/tmp/note"}'
    assert_equal "$TEXT" one
}

@test "a root without bash gets sh" {
    start_server --rootfs "$ROOTFS"
    succeeds run '{"command":"echo $0"}'
    assert_equal "$TEXT" sh
}

# bats test_tags=root
@test "at strict, the model works in a draft of root's" {
    mkdir project
    PROFILE=strict start_server --workspace project
    succeeds write_file '{"path":"note","content":"one"}'
    succeeds snapshot '{"name":"s"}'
    succeeds run_code '{"code":"import os; os.remove(\"note\"); os.getuid()"}'
    assert_equal "$TEXT" 65534
    succeeds rollback '{"name":"s"}'
    succeeds diff '{}'
    assert_contains "$TEXT" +one
}

@test "in an image, the workspace is /workspace and the image's own command does not run" {
    mkdir project
    tar -C "$TESTBED/bundle/rootfs" --owner=0 --group=0 -cf base.tar .
    "$BATS_TEST_DIRNAME/../images/make-image" layout --config '{"Entrypoint": ["touch", "/ran"]}' base.tar
    start_server --image oci:layout --workspace project
    succeeds run '{"command":"pwd >note; [ ! -e /ran ]"}'
    succeeds diff '{}'
    assert_contains "$TEXT" +/workspace
}
