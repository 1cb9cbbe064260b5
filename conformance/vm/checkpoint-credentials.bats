# bats file_tags=criu,root,own
# A checkpoint of a sandbox with a credential.
# shellcheck disable=SC2016 # the sandbox's shell expands its script
load ../credentials/credentials
load checkpoint

@test "a checkpoint has no value, and the restored sandbox's requests get it" {
    protect
    workload_sh "$HELPERS"'while read -r number; do echo $number $(call https://api.test/auth); done'
    open_input
    sbx_start <"$IN"
    ask 1 '1 authorized'
    sbx checkpoint --image-path "$IMAGES" "$ID"
    grep -rqF "$PLACEHOLDER" "$IMAGES"
    assert_value_nowhere "$IMAGES"
    sbx delete --force "$ID"

    sbx_restore
    ask 2 '2 authorized'
}
