# shellcheck shell=bash
# Loaded in place of the harness: sandboxes under the isolation TEST_ISOLATION. Their root has
# /bin/probe, which is a module under wasm. README.md here has the tags and the rules on boots.
# shellcheck disable=SC2034 # the variables are for the tests

# shellcheck source=conformance/lib/docker.bash
source "${BASH_SOURCE[0]%/*}/../lib/docker.bash"
# shellcheck source=conformance/network/world.bash
source "${BASH_SOURCE[0]%/*}/../network/world.bash"
# shellcheck source=conformance/policy/records.bash
source "${BASH_SOURCE[0]%/*}/../policy/records.bash"

ISOLATION=${TEST_ISOLATION:?run this suite through conformance/isolation/run}
CONFORMANCE=$(realpath "${BASH_SOURCE[0]%/*}/..")
PROFILE=$ISOLATION
[[ $ISOLATION != container ]] || PROFILE=standard

# A deadline that a command in a running sandbox gets ready within, and one for a new sandbox.
SHORT=$((2 * ${TEST_SLOWNESS:-1}))s
BOOTED=$SHORT
if [[ $ISOLATION == microvm ]]; then
    BOOTED=$((10 * ${TEST_SLOWNESS:-1}))s
    TEST_SECONDS=$((TEST_SECONDS * 3)) AWAIT_SECONDS=$((AWAIT_SECONDS * 2))
fi

MICROVM_GUEST=$TESTBED_DISK/microvm
SECRET=sk-Zq81xVb27Lm40pTw

# The tests emulate, so that they behave alike with and without KVM.
isolation_policy() {
    [[ $ISOLATION != microvm ]] ||
        write_policy '{"backends": {"microvm": {"accelerator": "tcg", "guest": "'"$MICROVM_GUEST"'"}}}'
}

# Once for a file, before its first sandbox.
isolation_prepare() {
    local probe=$BUILD_DIR/conformance/probe
    [[ $ISOLATION != wasm ]] || probe+=.wasm
    cp "$probe" "$TESTBED/bundle/rootfs/bin/probe"
    isolation_policy
    [[ $ISOLATION != microvm ]] || microvm_prepare
}

microvm_prepare() {
    "$AGENTSBX" setup microvm >"$TESTBED/setup-microvm" 2>&1 || fail "$(<"$TESTBED/setup-microvm")"
}

isolation_setup() {
    harness_setup
    isolation_policy
    add_mount tmpfs shm /dev/shm nosuid nodev mode=1777
}

setup_file() {
    isolation_prepare
}

teardown_file() {
    :
}

setup() {
    isolation_setup
}

# A file whose tests share one sandbox starts it in setup_file, between isolation_setup and this.
# Its setup is shared_setup, its teardown shared_teardown, and its teardown_file shared_end.
shared_ready() {
    export ID PID OUT ERR CONFIG_EDITS
    deadline 0
}

shared_setup() {
    deadline "$TEST_SECONDS"
    cd "$BATS_TEST_TMPDIR" || return
}

shared_teardown() {
    stop_background_jobs
    deadline 0
    [[ ! -e $TESTBED/timed-out ]] || fail "the test ran out of time, and its processes were killed"
}

shared_end() {
    deadline "$TEST_SECONDS"
    harness_teardown
}

# start_probe [VERB...]: a running sandbox, whose main command has done that and stays.
# shellcheck disable=SC2120 # the verbs are optional
start_probe() {
    workload probe "$@" ${1:++} say ready + stay
    sbx_start && await text "$OUT" ready
}

# inside [FLAG...] -- COMMAND...: an exec, whose record is then `assert_exec`'s.
inside() {
    local flags=()
    while [[ $1 != -- ]]; do flags+=("$1") && shift; done
    sbx exec --id-file "$WORK/exec-id" "${flags[@]}" "$ID" "${@:2}"
}

# assert_exec FILTER
assert_exec() {
    assert_json "$(sbx result --exec "$(<"$WORK/exec-id")" "$ID")" "$1"
}

# assert_notice PIECE...: one notice in $stderr holds them all.
assert_notice() {
    local line
    while IFS= read -r line; do
        [[ $line != 'agentsbx: '* ]] || ! assert_contains "$line" "$@" 2>/dev/null || return 0
    done <<<"${stderr?}"
    fail "expected a notice with: $*" "got: $stderr"
}

# await_gone COMMAND: prints a script that waits until no process's command starts so. A guest has no
# event for that which the host could wait on.
await_gone() {
    echo "while ps -o args | grep -q '^$1'; do sleep 0.1; done"
}

# descendants PID: prints the host's processes below that one.
descendants() {
    local child
    for child in $(pgrep --parent "$1"); do
        echo "$child"
        descendants "$child"
    done
}

# A command that prints what tells one kernel from another, even one of the same release.
KERNEL=(sh -c 'uname -rv; cat /proc/sys/kernel/random/boot_id 2>/dev/null || true')

# assert_own_kernel KEEPER EXEC...: of a sandbox in which `probe` runs. EXEC runs a command there.
assert_own_kernel() {
    local programs theirs
    programs=$(descendants "$1" | xargs -I {} readlink /proc/{}/exe || true)
    assert_lacks "$programs" /bin/probe
    case $ISOLATION in
    gvisor) assert_contains "$programs" runsc ;;
    microvm) assert_contains "$programs" qemu ;;
    wasm) assert_contains "$programs" wazero ;;
    esac
    if [[ $ISOLATION == wasm ]]; then
        # A module has no kernel, and no way to the host's: no native program and no /proc.
        run ! "${@:2}" busybox true
        assert_contains "$output" WebAssembly
        run -1 "${@:2}" probe read /proc/version
        assert_contains "$output" 'No such file'
    else
        theirs=$("${@:2}" "${KERNEL[@]}")
        assert_matches "$theirs" '^[0-9]+\.[0-9]+'
        [[ $theirs != "$("${KERNEL[@]}")" ]] || fail "the kernel is the host's: $theirs"
    fi
}
