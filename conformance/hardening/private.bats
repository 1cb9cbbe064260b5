#!/usr/bin/env bats
# The runtime's own state, records, stores and policy file are out of reach of every bind.
# bats file_tags=own

load ../lib/harness
PROFILE=standard

setup() {
    harness_setup
    mkdir -p home/.config home/.local/state
    echo mine >home/notes
    KEPT=$WORK/home/.local/state/kept
    SBX_FLAGS=(--records "$KEPT")
}

# Tries to read the records, to write one, and to put another folder in their place.
TAMPER='cat notes; ls -A .local/state/kept
    for command in "touch .local/state/kept/forged" "mv .local/state/kept moved" \
        "mv .local/state moved" "mv .local moved"; do
        if $command 2>/dev/null; then echo "$command"; fi
    done; touch .local/state/beside && echo wrote'

# bats test_tags=smoke
@test "a workspace above the records neither shows them nor lets them be replaced" {
    sbx try --name earlier -- true
    run -0 --separate-stderr sbx try --workspace home -- sh -c "$TAMPER"
    assert_lines mine wrote
    assert_json "$(sbx result earlier)" '.reason == "exited"'
}

@test "the same holds for an engine's bind, through a link, and before there is any record" {
    ln -s home link
    add_mount bind "$WORK/link" /mnt rbind
    workload_sh "cd /mnt; $TAMPER"
    run -0 --separate-stderr sbx_run
    assert_lines mine wrote
}

@test "a read-only bind hides the state and the policy file" {
    echo '{}' >home/policy.json
    local STATE_ROOT=$WORK/home/state
    SBX_FLAGS+=(--policy home/policy.json)
    add_mount bind "$WORK/home" /mnt bind ro
    workload_sh 'cat /mnt/notes /mnt/policy.json; ls -A /mnt/state'
    run -0 --separate-stderr sbx_run
    assert_lines mine
}

@test "a policy file cannot be planted where the next run would read it" {
    local folder=${POLICY_FILE%/*}
    rm -rf "$folder"
    mkdir -p "${folder%/*}"
    add_mount bind "${folder%/*}" /mnt rbind
    workload_sh 'mkdir -p /mnt/agentsbx; echo {} >/mnt/agentsbx/policy.json'
    run -1 sbx_run
    assert_contains "$output" 'Read-only file system'
    [[ ! -e $POLICY_FILE ]]
}

# bats test_tags=root
@test "the stores, the default folders and another user's own are hidden too" {
    mkdir -p "$DATA_FOLDER/images" "$RECORDS/other" home/.local/share/agentsbx/images
    chown -R 1000:1000 home
    add_mount bind "${DATA_FOLDER%/*}" /lib-of-host rbind ro
    add_mount bind "${RECORDS%/*}" /log-of-host rbind ro
    add_mount bind "$WORK/home" /mnt rbind
    workload find /lib-of-host/agentsbx /log-of-host/agentsbx /mnt/.local/share/agentsbx
    run -0 --separate-stderr sbx_run
    assert_lines /lib-of-host/agentsbx /log-of-host/agentsbx /mnt/.local/share/agentsbx
}

@test "a bind of one of them, or of what is in one, is refused" {
    sbx try --name earlier -- true
    for source in "$KEPT" "$STATE_ROOT" "$(find "$KEPT" -type f | head -1)"; do
        reset_config
        add_mount bind "$source" /mnt bind ro
        run sbx_run
        assert_error 'mount /mnt' 'is private to agentsbx'
    done
    run sbx try --workspace "$KEPT" -- true
    assert_error 'is private to agentsbx'
    assert_nothing_left
}

@test "a bind in which they cannot be hidden is refused" {
    add_mount bind "$WORK/home" /mnt rbind rshared
    run sbx_run
    assert_error "$KEPT" 'shared bind'
    mv home/.local elsewhere
    ln -s ../elsewhere home/.local
    run sbx try --workspace home -- true
    assert_error "$KEPT" 'holds a link'
}
