# bats file_tags=own
# A draft's life: `try --draft`, `diff`, `drafts`, `discard`, and snapshots.
load drafts

# bats test_tags=vm
@test "the host's folder stays as it was, and the draft outlives its sandbox until discard" {
    before=$(describe)
    drafted 'echo new >new; echo more >>changed; rm -r removed src/deep; chmod +x src/one
        touch kept; cp docs/three copy; mv copy docs/three'
    assert_equal "$(describe)" "$before"
    run -0 sbx diff "$ID"
    assert_lines 'C changed' 'A new' 'D removed' 'D src/deep' 'D src/deep/two' 'C src/one'
    assert_json "$(sbx diff --format json "$ID")" '.[1] == {kind: "A", path: "new"}'
    assert_json "$(sbx drafts --format json)" "length == 1 and .[0].workspace == \"$PROJECT\""
    assert_contains "$(sbx drafts)" WORKSPACE "$ID"
    sbx discard "$ID"
    assert_equal "$(ls -A "$DATA_FOLDER/drafts")" ''
    assert_equal "$(describe)" "$before"
}

# bats test_tags=vm
@test "after rm -rf of everything the host is byte for byte as it was, and rollback undoes it" {
    make_repository
    before=$(describe)
    start_drafted
    inside 'echo work >new; rm removed; git add -A; git commit -qm second'
    sbx snapshot --files-only "$ID" good
    inside 'rm -rf ./* .git; [ -z "$(ls -A)" ]'
    assert_equal "$(describe)" "$before"
    assert_contains "$(sbx diff "$ID")" 'D kept' 'D src/deep/two'
    sbx rollback "$ID" good
    assert_equal "$(inside 'cat new kept; git log --format=%s')" $'work\nkept\nsecond\nfirst'
    run -0 sbx diff "$ID"
    assert_lines 'A new' 'D removed'
    assert_equal "$(describe)" "$before"
}

@test "a fork has a draft of its own, and takes no other draft's name" {
    start_drafted
    inside 'echo shared >new'
    sbx snapshot --files-only "$ID" base
    echo host >"$PROJECT/new"
    sbx fork base other
    inside 'echo mine >only' other
    assert_equal "$(sbx diff "$ID")" 'C new'
    assert_equal "$(sbx diff other)" $'C new\nA only'
    run sbx apply other
    assert_error 'host has changed new'
    sbx delete --force other
    run sbx fork base other
    assert_error 'a draft other' discard
    assert_equal "$(sbx diff other)" $'C new\nA only'
}

@test "diff --patch is what git apply takes" {
    head -c 3000 /dev/urandom >"$PROJECT/binary"
    give_to_owner "$PROJECT"
    cp -a "$PROJECT" copy
    drafted 'echo more >>changed; rm removed; mv kept "docs/né w"; chmod +x src/one
        head -c 100 /dev/urandom >>binary; printf "no end" >"two
lines"; ln -s src/one link; : >empty; rm -r src/deep; echo file >src/deep'
    sbx diff --patch "$ID" >changes
    assert_contains "$(<changes)" 'diff --git a/changed b/changed' +more 'rename from kept'
    (cd copy && git apply ../changes)
    give_to_owner copy
    sbx apply "$ID"
    assert_equal "$(describe copy)" "$(describe)"
}

@test "a reader that leaves early is no error" {
    drafted 'seq 200000 >long'
    assert_equal "$( (sbx diff --patch "$ID" | head -n 1) 2>&1)" 'diff --git a/long b/long'
}

@test "a workload's control characters are shown as text on a terminal" {
    drafted 'printf "\033[2Khidden\n" >"$(printf "a\033b")"'
    assert_equal "$(sbx diff "$ID")" 'A a\x1bb'
    run -0 script -qec "$AGENTSBX diff --patch $ID" /dev/null
    assert_contains "$output" '+\x1b[2Khidden'
}

@test "a second sandbox of the same name continues the draft, within its own disk" {
    drafted 'echo one >new; echo scratch >/tmp/gone'
    run -0 drafted 'cat new; echo two >>new; [ ! -e /tmp/gone ]'
    assert_contains "$output" 'continuing draft' one
    SBX_FLAGS=(--set disk=8m)
    run ! drafted 'echo began; head -c 64M /dev/zero >/tmp/big'
    assert_contains "$output" began
    SBX_FLAGS=()
    drafted 'head -c 64M /dev/zero >/tmp/big'
    sbx apply "$ID"
    assert_equal "$(<"$PROJECT/new")" $'one\ntwo'
}

@test "a persistent sandbox's draft stays while it sleeps, and only the draft outlives delete" {
    start_drafted --persist
    inside 'echo work >new; echo scratch >/tmp/note'
    sbx suspend "$ID"
    run sbx discard "$ID"
    assert_error 'delete --force'
    sbx apply "$ID"
    assert_equal "$(inside 'echo more >>new; cat /tmp/note')" scratch
    sbx delete --force "$ID"
    start_drafted --persist
    assert_equal "$(inside 'cat new')" $'work\nmore'
    inside '[ ! -e /tmp/note ]'
    sbx delete --force "$ID"
}

@test "bad requests get one line, and leave no draft" {
    run sbx try --draft -- true
    assert_error --workspace
    run -127 sbx try --workspace "$PROJECT" --draft -- no-such-program
    for command in apply discard; do
        run sbx "$command" ../none
        assert_error 'no draft ../none' 'agentsbx drafts'
    done
    assert_equal "$(ls -A "$DATA_FOLDER/drafts")" ''

    start_drafted
    run sbx discard "$ID"
    assert_error 'delete --force'
    run sbx --root "$WORK/other" try --workspace "$PROJECT" --draft --name "$ID" -- true
    assert_error 'another sandbox'
    sbx delete --force "$ID"
    run sbx try --workspace "$PROJECT/src" --draft --name "$ID" -- true
    assert_error "of $PROJECT already"
    run sbx apply "$ID" kept
    assert_error 'no change at kept'
    mv "$PROJECT" "$PROJECT.moved"
    ln -s "$PROJECT.moved" "$PROJECT"
    run sbx apply "$ID"
    assert_error 'behind a link'
    sbx discard "$ID"
}

@test "a sandbox without a name says which draft it left" {
    run -0 sbx try --workspace "$PROJECT" --draft -- touch new
    assert_contains "$output" "agentsbx diff $(sbx drafts --quiet)"
}

@test "a draft of version 1 is read, a newer one refused, and a damaged one can be discarded" {
    mkdir -m 700 "$DATA_FOLDER/drafts"
    cp -R "$BATS_TEST_DIRNAME/version-1" "$DATA_FOLDER/drafts/old"
    manifest=$DATA_FOLDER/drafts/old/draft.json
    stored=$(jq --arg at "$PROJECT" ".workspace = \$at | .owner = $OWNER" "$manifest")
    # Git cannot store a device.
    mknod "$DATA_FOLDER/drafts/old/files/draft/removed" c 0 0
    jq '.version = 2' <<<"$stored" >"$manifest"
    run sbx apply old
    assert_error newer
    echo "$stored" >"$manifest"
    assert_equal "$(sbx diff old)" $'C changed\nA new\nD removed'
    sbx apply --force old new
    assert_equal "$(<"$PROJECT/new")" 'from version 1'
    echo '{' >"$manifest"
    run sbx diff old
    assert_error damaged discard
    assert_contains "$(sbx drafts)" old unusable
    sbx discard old
}

# bats test_tags=root
@test "a mount inside the workspace or --rootfs still shows, read-only" {
    host_mount -t tmpfs tmpfs "$PROJECT/docs"
    host_mount -t tmpfs -o X-mount.mkdir tmpfs "$ROOTFS/inner"
    echo mounted | tee "$PROJECT/docs/file" >"$ROOTFS/inner/file"
    run -1 drafted 'cat docs/file /inner/file; touch docs/new /inner/new' --rootfs "$ROOTFS"
    assert_lines mounted mounted 'touch: docs/new: Read-only file system' \
        'touch: /inner/new: Read-only file system'
    assert_equal "$(sbx diff "$ID")" ''
}
