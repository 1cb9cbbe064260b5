# The set-up that the files of this folder share.

load ../lib/harness
load ../lib/podman

setup_file() {
    start_podman
    # What Podman makes once and keeps, such as its parent cgroup, is no test's leftover.
    ((EUID != 0)) || podman run --rm "$IMAGE" true
}

teardown_file() {
    stop_podman
}

setup() {
    harness_setup
    use_agentsbx
    defer remove_podman_containers
}

# assert_stderr TEXT. A user without a cgroup is also told so in every run.
# shellcheck disable=SC2154 # bats' run sets stderr
assert_stderr() {
    local said=$stderr
    ((EUID == 0)) || said=$(sed '/^agentsbx: not enforced/d' <<<"$said")
    assert_equal "$said" "$1"
}
