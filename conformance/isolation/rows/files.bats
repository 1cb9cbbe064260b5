#!/usr/bin/env bats
# Images, drafts, snapshots and persistent sandboxes.

load ../isolation

@test "try runs an image's own command on a draft, which diff shows and apply writes" {
    tar -C "$ROOTFS" --owner=0 --group=0 -cf base.tar .
    "$CONFORMANCE/images/make-image" image base.tar 'file note text=layered' --config '{
        "Env": ["PATH=/bin", "FROM=image"], "Entrypoint": ["probe", "env", "FROM", "+"],
        "Cmd": ["read", "/note", "+", "write", "/workspace/changed", "new", "+",
                "write", "/workspace/added", "new", "+", "remove", "/workspace/removed"]}'
    mkdir project
    echo old | tee project/{changed,removed} >project/kept
    run -0 --separate-stderr sbx try --image oci:image --workspace project --draft --name "$ID"
    assert_lines image layered
    assert_record ".isolation == \"$ISOLATION\""
    assert_equal "$(cat project/*)" $'old\nold\nold'
    run -0 sbx diff --patch "$ID"
    assert_contains "$output" +new -old added removed
    assert_lacks "$output" kept
    sbx apply "$ID"
    assert_equal "$(cd project && grep . -- *)" $'added:new\nchanged:new\nkept:old'
}

@test "a files-only snapshot rolls back and forks, under the same isolation" {
    SBX_FLAGS=(--set root=ephemeral)
    start_probe
    inside -- probe write /note one
    sbx snapshot --files-only "$ID" step
    inside -- probe write /note two + write /later text
    # The stored policy must be what chooses the isolation.
    PROFILE='' SBX_FLAGS=()
    sbx rollback "$ID" step >/dev/null 2>&1
    run -1 inside -- probe read /note + read /later
    assert_contains "$output" one 'No such file'
    assert_exec ".isolation == \"$ISOLATION\""
    sbx delete --force "$ID"
    ID+=-fork
    sbx fork step "$ID" >/dev/null 2>&1
    run -0 inside -- probe read /note
    assert_lines one
    assert_exec ".isolation == \"$ISOLATION\""
}

@test "a persistent sandbox wakes with its files, under the same isolation" {
    sbx try --persist --detach --idle --rootfs "$ROOTFS" --name "$ID" -e PATH=/bin
    defer sbx delete --force "$ID"
    inside -- probe write /tmp/note kept
    PROFILE=''
    sbx suspend "$ID"
    assert_no_process_left
    run -0 --separate-stderr inside -- probe read /tmp/note
    assert_lines kept
    assert_exec ".isolation == \"$ISOLATION\""
}
