# Random edits in a draft against the same edits made directly. DRAFT_SEEDS="$(seq 100)" tries more.
# bats file_tags=own

load ../lib/harness
PROFILE=standard
SEEDS=${DRAFT_SEEDS:-1 2 3}
# Debian's, which a sandbox on the host's root has too.
EDITS=(/usr/bin/python3 -I -S -)

# edits FOLDER ARGUMENT...
edits() {
    (cd "$1" && "${EDITS[@]}" "${@:2}" <"$BATS_TEST_DIRNAME/edits.py")
}

edit_in_sandbox() {
    sbx "$@" <"$BATS_TEST_DIRNAME/edits.py"
}

# begin SEED: makes two folders with one random tree, and sets ID.
begin() {
    echo "seed $1"
    deadline "$TEST_SECONDS"
    ID=test-$$-$1
    mkdir "$WORK/$1" && cd "$WORK/$1" && mkdir host
    defer chmod -R u+w "$WORK/$1"
    edits host edit "$1 base" 60
    cp -a host direct
}

# assert_same FOLDER LISTING: as `direct`.
assert_same() {
    diff <(edits "$1" "$2") <(edits direct "$2")
}

# A patch of the draft, applied to a copy of the host's folder, gives the same files.
assert_patch_works() {
    rm -rf patched
    cp -a host patched
    chmod -R u+w patched
    # Git knows no empty folder, and cannot put a file in place of one that holds another.
    find patched -mindepth 1 -type d -empty -delete
    sbx diff --patch "$ID" >changes.patch
    git -C patched apply --allow-empty --whitespace=nowarn ../changes.patch
    assert_same patched list-files
}

@test "a draft, applied or as a patch, gives the tree that the same edits give directly" {
    local seed before
    for seed in $SEEDS; do
        begin "$seed"
        before=$(edits host list)
        edits direct edit "$seed" 60
        [[ $(edits direct list) != "$before" ]]
        edit_in_sandbox try --workspace host --draft --name "$ID" -- "${EDITS[@]}" edit "$seed" 60
        assert_equal "$(edits host list)" "$before"
        assert_patch_works
        sbx apply "$ID" >/dev/null
        assert_same host list
    done
}

@test "so it does when it is applied again and again while its sandbox runs" {
    local seed round
    for seed in $SEEDS; do
        begin "$seed"
        sbx try --detach --workspace host --draft --name "$ID" -- sleep 1000
        for round in 1 2 3; do
            echo "round $round"
            edits direct edit "$seed $round" 20
            edit_in_sandbox exec "$ID" "${EDITS[@]}" edit "$seed $round" 20
            assert_patch_works
            sbx apply "$ID" >/dev/null
            assert_same host list
            diff <(edit_in_sandbox exec "$ID" "${EDITS[@]}" list) <(edits direct list)
        done
        sbx delete --force "$ID"
    done
}
