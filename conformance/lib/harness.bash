# shellcheck shell=bash
# What every bats file loads: `load ../lib/harness`. conformance/README.md lists what it gives.
# The suites also run under emulation, where a process costs a tenth of a second, so these helpers
# use the shell's builtins wherever they can.

bats_require_minimum_version 1.8.0
: "${TESTBED:?run the suites through conformance/run}"

# shellcheck source=conformance/lib/assert.bash
source "${BASH_SOURCE[0]%/*}/assert.bash"
# shellcheck source=conformance/lib/bundle.bash
source "${BASH_SOURCE[0]%/*}/bundle.bash"
# shellcheck source=conformance/lib/runtime.bash
source "${BASH_SOURCE[0]%/*}/runtime.bash"
# shellcheck source=conformance/lib/leftovers.bash
source "${BASH_SOURCE[0]%/*}/leftovers.bash"

PROFILE=${TEST_PROFILE:-off}
TEST_SECONDS=$((60 * ${TEST_SLOWNESS:-1}))
export AWAIT_SECONDS=$((30 * ${TEST_SLOWNESS:-1}))

WORK=/run/test
BUNDLE=$WORK/bundle
ROOTFS=$BUNDLE/rootfs
if ((EUID == 0)); then
    STATE_ROOT=/run/agentsbx
    RECORDS=/var/log/agentsbx
    POLICY_FILE=/etc/agentsbx/policy.json
else
    export XDG_CONFIG_HOME=$WORK/config XDG_STATE_HOME=$WORK/state XDG_RUNTIME_DIR=$WORK
    STATE_ROOT=$WORK/agentsbx
    RECORDS=$XDG_STATE_HOME/agentsbx
    POLICY_FILE=$XDG_CONFIG_HOME/agentsbx/policy.json
    if [[ ${TEST_CGROUP_DRIVER:-} == systemd ]]; then
        export XDG_RUNTIME_DIR=/run/user/$EUID
        export DBUS_SESSION_BUS_ADDRESS=unix:path=$XDG_RUNTIME_DIR/bus
    fi
fi

# A file with a setup or teardown of its own calls these two from it.
# Both leave out bats' tracing, which would take a stack trace at each of their commands.
harness_setup() {
    local -
    set +T
    deadline "$TEST_SECONDS"
    ID=test-$$
    DEFERRED=()
    note_what_exists
    new_bundle
    cd "$WORK" || return
}

harness_teardown() {
    local -
    set +T
    local at failed=0
    for ((at = ${#DEFERRED[@]} - 1; at >= 0; at--)); do
        eval "${DEFERRED[at]}" || failed=1
    done
    delete_containers || failed=1
    stop_background_jobs
    assert_nothing_left || failed=1
    assert_no_sanitizer_report || failed=1
    if [[ -e $TESTBED/timed-out ]]; then
        echo "the test ran out of time, and its processes were killed"
        failed=1
    fi
    ((failed == 0)) || remove_leftovers
    cd / && remove_files
    deadline 0
    return "$failed"
}

setup() {
    harness_setup
}

teardown() {
    harness_teardown
}

# deadline SECONDS: from now, after which all of the test's processes are killed.
deadline() {
    echo "$$ $1" >"$TESTBED/deadline"
}

# defer COMMAND...: runs at teardown, last first, before the search for leftovers.
defer() {
    DEFERRED+=("${*@Q}")
}

# background COMMAND...: sets $!. Teardown kills it. It gets none of bats' own descriptors.
background() {
    "$@" <&0 3>&- 4>&- &
}

stop_background_jobs() {
    local pids
    jobs -pr >"$TESTBED/jobs"
    mapfile -t pids <"$TESTBED/jobs"
    ((${#pids[@]})) || return 0
    {
        kill -KILL "${pids[@]}" || true
        wait "${pids[@]}" || true
    } 2>/dev/null
}

# host_mount ARGUMENT... TARGET: a mount of the test's own, gone at teardown.
host_mount() {
    mount "$@"
    defer umount --lazy --recursive "${*: -1}"
}

# write_policy JSON: the operator's policy file, at its default place.
write_policy() {
    mkdir -p "${POLICY_FILE%/*}"
    printf '%s\n' "$1" >"$POLICY_FILE"
}
