# bats file_tags=own
load snapshot

changes_are_listed() {
    add_mount tmpfs tmpfs /image/other/made/for/a/mount
    add_mount bind "$BUNDLE/config.json" /etc/bound bind
    start_idle
    run -0 sbx diff "$ID"
    assert_lines

    inside 'cd /image; mkdir -p /new/folder; echo >/new/folder/file; echo more >>changed
        rm removed; mv other/three renamed; rm -r folder; mkdir -p folder/below; echo >folder/one
        echo >other/made/for/a/mount/unseen'
    run -0 sbx diff "$ID"
    assert_lines 'C /image' 'C /image/changed' 'C /image/folder' 'C /image/folder/below' \
        'D /image/folder/below/two' 'C /image/folder/one' 'C /image/other' 'D /image/other/three' \
        'D /image/removed' 'A /image/renamed' 'A /new' 'A /new/folder' 'A /new/folder/file'
}

@test "diff lists what was added, changed and deleted, and no mount point" {
    changes_are_listed
}

@test "diff does the same in a user namespace" {
    use_user_namespace
    changes_are_listed
}

# bats test_tags=vm
@test "diff gives JSON, keeps a hostile name on one line, and works until delete" {
    workload_sh 'chmod 600 /image/kept; touch "$(printf "/a\nD \033b")"'
    sbx_start
    await exit "$PID"
    run -0 sbx diff "$ID"
    assert_lines 'A /a\x0aD \x1bb' 'C /image' 'C /image/kept'
    assert_json "$(sbx diff --format json "$ID")" '. == [{kind: "A", path: "/a\nD \u001bb"},
        {kind: "C", path: "/image"}, {kind: "C", path: "/image/kept"}]'
    sbx delete "$ID"
    run sbx diff "$ID"
    assert_error 'does not exist'
}

@test "diff of a fresh try is empty" {
    sbx try --detach --name tried -- sleep 1000
    assert_equal "$(sbx diff --format json tried)" '[]'
    inside 'echo >/tmp/file' tried
    run -0 sbx diff tried
    assert_lines 'C /tmp' 'A /tmp/file'
}

@test "diff needs an ephemeral root" {
    SBX_FLAGS=()
    start_idle
    run sbx diff "$ID"
    assert_error 'root=ephemeral'
}
