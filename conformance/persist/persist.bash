# shellcheck shell=bash
# Loaded in place of the harness: persistent sandboxes of `try`, called by the test's id.

# shellcheck source=conformance/lib/harness.bash
source "${BASH_SOURCE[0]%/*}/../lib/harness.bash"

PROFILE=standard
SHORT=$((${TEST_SLOWNESS:-1}))s

teardown() {
    local folder
    for folder in "$DATA_FOLDER"/sandboxes/*/sandbox.json; do
        [[ ! -e $folder ]] || defer sbx delete --force "$(basename "${folder%/*}")"
    done
    SBX_FLAGS=()
    harness_teardown
}

# persist ARGUMENT...: `try --persist` on the test's root.
persist() {
    sbx --set root=ephemeral try --persist --name "$ID" --rootfs "$ROOTFS" "$@"
}

# Sets SLEEPER to the process that will put it to sleep.
find_sleeper() {
    SLEEPER=$(jq .sleeper.pid "$STATE_ROOT/$ID/state.json")
    ((SLEEPER))
}

assert_asleep() {
    assert_state suspended
    assert_nothing_left
    assert_equal "$(losetup --associated "$DATA_FOLDER/sandboxes/$ID/files" 2>/dev/null)" ''
}

# Whether or not this host's CRIU works, it then saves nothing.
without_criu() {
    ((EUID != 0)) || host_mount --bind /bin/false "$(command -v criu)"
    note_what_exists
}
