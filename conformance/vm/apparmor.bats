#!/usr/bin/env bats
# These load profiles, which are the whole machine's: so they run only in the VM.
# bats file_tags=apparmor,root
load ../lib/harness

# profile NAME PATH: allows all that a container does, but for reading that path.
profile() {
    echo "profile $1 flags=(attach_disconnected) { file, capability, network, signal, unix, deny $2 r, }" >"$1"
    apparmor_parser --replace --skip-cache "$1"
    defer apparmor_parser --remove "$WORK/$1"
}

@test "the profile confines the workload and each exec, unless the exec names another" {
    local look='cat /proc/self/attr/current; cat /etc/passwd /etc/group >/dev/null'
    profile "first-$ID" /etc/passwd
    profile "second-$ID" /etc/group
    config ".process.apparmorProfile = \"first-$ID\""
    workload sh -c "$look; exec payload idle"
    sbx_start
    await text "$OUT" ready
    assert_contains "$(cat "$OUT" "$ERR")" "first-$ID (enforce)" "/etc/passwd': Permission denied"
    run -1 sbx exec "$ID" sh -c "$look"
    assert_contains "$output" "first-$ID (enforce)" /etc/passwd
    run -1 sbx exec --apparmor "second-$ID" "$ID" sh -c "$look"
    assert_contains "$output" "second-$ID (enforce)" /etc/group
    sbx kill "$ID"
    assert_exit "$PID" 42
}

@test "the profile holds with no_new_privs and in a user namespace" {
    profile "$ID" /etc/passwd
    set_namespace user
    config ".process += {apparmorProfile: \"$ID\", noNewPrivileges: true}
        | .linux.uidMappings = [{containerID: 0, hostID: 100000, size: 65536}]
        | .linux.gidMappings = .linux.uidMappings"
    workload cat /proc/self/attr/current
    run -0 sbx_run
    assert_lines "$ID (enforce)"
}
