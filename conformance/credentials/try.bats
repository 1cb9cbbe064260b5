#!/usr/bin/env bats
# `--secret`, and what continues such a sandbox.
# bats file_tags=own,root
# shellcheck disable=SC2016 # the sandbox's shell expands its scripts

load credentials

CALL=(sh -c 'echo $API_KEY; curl -s -H "Authorization: Bearer $API_KEY" https://api.test/auth')

assert_works_in() {
    run -0 --separate-stderr sbx exec "$1" "${CALL[@]}"
    assert_lines "$PLACEHOLDER" authorized
}

@test "try --secret takes the caller's variable, and allows that host and port alone" {
    enter_world
    export API_KEY=$VALUE
    run -0 sbx --set allow=web.test try --secret API_KEY@api.test -- "${CALL[@]}"
    assert_lines "$PLACEHOLDER" authorized
    run -0 --separate-stderr sbx --set allow=web.test try --secret API_KEY@api.test -- \
        sh -c 'curl -s http://web.test/hello http://api.test/auth; true'
    assert_lines hello
    assert_notices 'refused api.test:80: it is not in allow'
    assert_value_nowhere "$STATE_ROOT" "$RECORDS"

    run sbx try --secret API_KEY@api.test -e AGENTSBX_CREDENTIALS=API_KEY@sibling.test -- true
    assert_error 'cannot go to sibling.test'
    run sbx try --secret 'API_KEY@*.test' -- true
    assert_error 'use one host name'
    run sbx try --secret UNSET@api.test -- true
    assert_error 'is not set here'
    API_KEY=$'two\nlines' run sbx try --secret API_KEY@api.test -- true
    assert_error 'several lines'
    run sbx --profile off try --secret API_KEY@api.test -- true
    assert_error '--secret: level off'
}

@test "it works at level strict, and in a root of one's own, where diff shows nothing of it" {
    enter_world
    export API_KEY=$VALUE
    run -0 sbx --profile strict try --secret API_KEY@api.test -- "${CALL[@]}"
    assert_lines "$PLACEHOLDER" authorized
    shared_folders
    sbx --set root=ephemeral try --secret API_KEY@api.test --rootfs "$ROOTFS" "${SHARED[@]/#/--ro=}" \
        --name "$ID" --detach --idle
    assert_works_in "$ID"
    assert_lacks "$(sbx diff "$ID")" trust
}

@test "a snapshot has no value, and a fork or rollback takes it again or says which" {
    enter_world
    API_KEY=$VALUE sbx --set root=ephemeral try --secret API_KEY@api.test --name "$ID" --detach --idle
    assert_works_in "$ID"
    sbx snapshot --files-only "$ID" saved
    run sbx fork saved "$ID-fork"
    assert_error 'give it again: set API_KEY in'
    run sbx rollback "$ID" saved
    assert_error 'left as it was' 'set API_KEY in'
    assert_works_in "$ID"

    API_KEY=$VALUE sbx fork saved "$ID-fork"
    API_KEY=$VALUE sbx rollback "$ID" saved
    assert_works_in "$ID-fork"
    assert_works_in "$ID"
    assert_value_nowhere "$STATE_ROOT" "$RECORDS" "$DATA_FOLDER"
}

@test "a fork sends the caller's variable to a host that the image chose only if the caller names it" {
    enter_world
    sbx --set root=ephemeral --set allow=api.test try --name "$ID" --detach --idle \
        -e API_KEY=decoy -e AGENTSBX_CREDENTIALS=API_KEY@api.test
    sbx snapshot --files-only "$ID" saved
    export API_KEY=$VALUE
    run sbx fork saved "$ID-fork"
    assert_error 'set API_KEY and AGENTSBX_CREDENTIALS=API_KEY@api.test in'
    AGENTSBX_CREDENTIALS=API_KEY@api.test sbx fork saved "$ID-fork"
    assert_works_in "$ID-fork"
}

@test "a persistent sandbox wakes with the value given again, or by itself with the operator's file" {
    enter_world
    API_KEY=$VALUE sbx try --persist --secret API_KEY@api.test --name "$ID" -- true
    run sbx exec "$ID" true
    assert_error 'give it again: set API_KEY in'
    API_KEY=$VALUE assert_works_in "$ID"

    write_policy '{"credentials": {"API_KEY": {"file": "'"$API"'/value"}}}'
    sbx --set allow=api.test --set credentials=API_KEY@api.test try --persist --name "$ID-file" -- true
    assert_works_in "$ID-file"
    assert_value_nowhere "$STATE_ROOT" "$RECORDS" "$DATA_FOLDER"
    rm "$POLICY_FILE"
}

@test "mcp takes --secret, and its rollback keeps the credential" {
    # shellcheck source=conformance/mcp/mcp.bash
    source "$BATS_TEST_DIRNAME/../mcp/mcp.bash"
    local command
    command=$(jq -cn --arg command "${CALL[2]}" '{$command}')
    enter_world
    API_KEY=$VALUE start_server --secret API_KEY@api.test
    succeeds snapshot '{"name": "saved"}'
    succeeds rollback '{"name": "saved"}'
    succeeds run "$command"
    assert_contains "$TEXT" "$PLACEHOLDER"$'\nauthorized'
    assert_value_nowhere "$STATE_ROOT" "$RECORDS" "$DATA_FOLDER"
}

@test "serve takes --secret, and a client cannot redirect it" {
    # shellcheck source=conformance/e2b/server.bash
    source "$BATS_TEST_DIRNAME/../e2b/server.bash"
    enter_world
    # shellcheck disable=SC2317 # server.bash calls it
    curl() { within "$NEAR" curl "$@"; }
    API_KEY=$VALUE start_server --secret API_KEY@api.test
    create '{}'
    assert_works_in "$ID"
    assert_value_nowhere "$STATE_ROOT" "$RECORDS" "$DATA_FOLDER"
    api POST /sandboxes '{"envVars": {"AGENTSBX_CREDENTIALS": "API_KEY@sibling.test"}}'
    assert_answer 400 AGENTSBX_CREDENTIALS
}
