#!/usr/bin/env bats
# A credential under gVisor. conformance/credentials has the rest.
# bats file_tags=own,root
# shellcheck disable=SC2016 # the sandbox's shell expands its script

load ../credentials/credentials

@test "the guest has only the placeholder, and its requests get the value" {
    PROFILE=gvisor
    enter_world
    API_KEY=$VALUE sbx try --secret API_KEY@api.test --name "$ID" --detach --idle
    inside 'echo $API_KEY; call https://api.test/auth; call https://api.test/echo/plain
            grep -rls "4f9Q[x]" /proc/[0-9]*/environ /run /etc || true'
    assert_lines "$PLACEHOLDER" authorized "<Bearer $STARS>"
    inside 'uname -r'
    [[ $output != "$(uname -r)" ]]
    assert_value_nowhere "$STATE_ROOT" "$RECORDS"
}
