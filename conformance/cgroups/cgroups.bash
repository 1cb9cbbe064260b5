# shellcheck shell=bash
# Looking at the cgroup of the process PID from outside.

is_v2() {
    [[ -e /sys/fs/cgroup/cgroup.controllers ]]
}

# find_folder CONTROLLER: sets FOLDER.
find_folder() {
    local controllers path
    while IFS=: read -r _ controllers path; do
        if is_v2 || [[ ,$controllers, == *,$1,* ]]; then
            FOLDER=/sys/fs/cgroup${controllers:+/$controllers}$path
            return
        fi
    done <"/proc/$PID/cgroup"
    fail "process $PID has no $1 cgroup"
}

# assert_control FILE TEXT [FILE TEXT]...: each control file has that line.
assert_control() {
    local text
    while (($#)); do
        find_folder "${1%%.*}" || return
        IFS= read -rd '' text <"$FOLDER/$1" || true
        [[ $'\n'$text == *$'\n'$2$'\n'* ]] || fail "expected in $1: $2" "got: $text" || return
        shift 2
    done
}

# assert_limits MEMORY MEMORY-AND-SWAP QUOTA PERIOD, on either version.
assert_limits() {
    if is_v2; then
        assert_control memory.max "$1" memory.swap.max $(($2 - $1)) cpu.max "$3 $4"
    else
        assert_control memory.limit_in_bytes "$1" memory.memsw.limit_in_bytes "$2" \
            cpu.cfs_quota_us "$3" cpu.cfs_period_us "$4"
    fi
}

# resources JSON: merged into linux.resources.
resources() {
    config ".linux.resources += $1"
}

# Sets MAJOR and MINOR to those of a disk.
find_disk() {
    local disks=(/sys/block/*/dev)
    IFS=: read -r MAJOR MINOR <"${disks[-1]}"
}

export MIB=$((1 << 20))
