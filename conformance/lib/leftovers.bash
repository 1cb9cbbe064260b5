# shellcheck shell=bash
# Finding what a test or the runtime left behind: processes, cgroups, mounts and state.

# Sets FOUND to the processes that have lost their parent. Every daemon of the runtime's is one.
find_orphans() {
    local reaper
    read -r reaper <"$TESTBED/reaper"
    read -ra FOUND <"/proc/$reaper/task/$reaper/children" || true
}

# Sets FOUND to the containers' cgroups. The parents that they share may stay.
find_cgroups() {
    local path top=/sys/fs/cgroup paths=()
    FOUND=()
    if [[ ${TEST_CGROUP_DRIVER:-} == systemd ]]; then
        paths=("$top"/{,*/,user.slice/*/user@*/}tests.slice/*"-$$"*/)
    elif ((EUID != 0)); then
        return 0
    elif [[ -e $top/cgroup.controllers ]]; then
        paths=("$top"/*/ "$top"/*/*/)
    else
        paths=("$top"/*/*/ "$top"/*/*/*/)
    fi
    for path in "${paths[@]}"; do
        [[ ! -d $path || $path =~ /(tests|runner|agentsbx|docker)/$ ]] || FOUND+=("$path")
    done
}

find_mounts() {
    local id point
    FOUND=()
    while read -r id _ _ _ point _; do
        # dockerd keeps this one from the first --network host on.
        [[ $point == /run/docker/netns/default ]] || FOUND+=("$id:$point")
    done </proc/self/mountinfo
}

# What setup_file made, such as an engine, is no leftover of a test.
note_what_exists() {
    local kind
    for kind in orphans cgroups mounts; do
        "find_$kind"
        printf -v "EXISTING_$kind" ' %s ' "${FOUND[@]}"
    done
}

# find_new KIND: sets FOUND to what has appeared since setup.
find_new() {
    local item existing=EXISTING_$1 new=()
    "find_$1"
    for item in "${FOUND[@]}"; do
        [[ ${!existing} == *" $item "* ]] || new+=("$item")
    done
    FOUND=("${new[@]}")
}

# A supervisor ends a moment after its container, so processes get time to go.
assert_no_process_left() {
    find_new orphans
    ((${#FOUND[@]} == 0)) || AWAIT_SECONDS=$((AWAIT_SECONDS / 3)) await exit "${FOUND[@]}" ||
        fail "processes left:" "$(ps -o pid,stat,wchan,args -p "${FOUND[*]}")"
}

assert_nothing_left() {
    local kind failed=0 state
    assert_no_process_left || failed=1
    for kind in cgroups mounts; do
        find_new "$kind"
        ((${#FOUND[@]} == 0)) || fail "$kind left:" "${FOUND[@]}" || failed=1
    done
    # Names that start with a dot are the runtime's caches.
    for state in "$STATE_ROOT"/*; do
        [[ ! -e $state ]] || fail "state left: $state" || failed=1
    done
    return "$failed"
}

assert_no_sanitizer_report() {
    local reports=("$TESTBED"/sanitizers/*)
    [[ -e ${reports[0]} ]] || return 0
    cat "${reports[@]}"
    rm -f "${reports[@]}"
    return 1
}

# So that one failure doesn't fail the tests after it.
remove_leftovers() {
    local item
    find_new orphans
    ((${#FOUND[@]} == 0)) || kill -KILL "${FOUND[@]}" || true
    find_new mounts
    for item in "${FOUND[@]}"; do
        umount --lazy "${item#*:}" || true
    done
}

remove_files() {
    local files=("$WORK"/{*,.[!.]*} "$STATE_ROOT" "$RECORDS" "${POLICY_FILE%/*}")
    files+=("$TESTBED"/exited/* "$TESTBED/timed-out" "${TESTBED_DISK:?}"/agentsbx/*)
    # A user needs a namespace for folders of mode 0, and its subordinate ids for what they own.
    rm -rf --one-file-system "${files[@]}" 2>/dev/null ||
        unshare --map-root-user rm -rf --one-file-system "${files[@]}" 2>/dev/null ||
        unshare --map-auto --map-root-user rm -rf --one-file-system "${files[@]}"
}
