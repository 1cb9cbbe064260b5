# `images`, and the store behind it.

load images

# assert_in_use PIECE
assert_in_use() {
    run sbx images rm oci:layout
    assert_error 'in use' "$1" --force
    assert_stored "$DIGEST"
}

# Starts a pull of ./layout that stops half way, and sets PULL to its pid.
start_stuck_pull() {
    mkdir spies
    mkfifo layout/begun
    printf '#!/bin/sh\nmkdir -p /layout/half; echo >/source/begun; exec sleep 600\n' >spies/skopeo
    chmod +x spies/skopeo
    PATH=$WORK/spies:$PATH sbx_background images pull oci:layout
    PULL=$!
    read -r <layout/begun
    STAGING=$(echo "$STORE"/.@unpack-*)
    [[ -d $STAGING/root/layout/half ]]
}

@test "images are listed, go with their last name, and are pruned when they have none" {
    assert_equal "$(sbx images --quiet)" ''
    make_image layout 'file a'
    first=$DIGEST
    cp -r layout copy
    run -0 sbx images pull oci:layout oci:copy
    assert_lines "$first" "$first"
    run -0 sbx images
    assert_matches "$output" "^NAME +ID +BYTES +PULLED.oci:$WORK/layout +${first:7:12} +[0-9]+ +20"
    sbx images rm oci:copy
    assert_json "$(sbx images --format json)" "map([.name, .id]) == [[\"oci:$WORK/layout\", \"$first\"]]"

    make_image layout 'file b'
    sbx images pull oci:layout
    assert_json "$(sbx images --format json)" "map(select(.name == null).id) == [\"$first\"]"
    assert_equal "$(sbx images prune)" "$first"
    assert_stored "$DIGEST"
    sbx images rm "$(sbx images --quiet)"
    assert_stored

    run sbx images rm oci:layout
    assert_error 'not in the store'
    for words in pull rm 'list a' fetch 'pull --max-size many oci:layout'; do
        # shellcheck disable=SC2086 # several words
        run sbx images $words
        assert_error 'agentsbx: '
    done
}

@test "a sandbox keeps its image, under any state root" {
    make_image layout "$BASE"
    sbx try --image oci:layout --detach --name "$ID" -- payload idle
    assert_in_use "$STATE_ROOT/$ID"
    sbx delete --force "$ID"

    defer sbx --root "$WORK/other" delete --force "$ID"
    sbx --root "$WORK/other" try --image oci:layout --detach --name "$ID" -- payload idle
    assert_in_use "$WORK/other/$ID"
    sbx --root "$WORK/other" delete --force "$ID"
    sbx images rm oci:layout
    assert_stored
}

@test "a snapshot keeps its image, in any store, and its fork has a root of its own" {
    make_image layout "$BASE" 'file note text=image'
    sbx try --image oci:layout --detach --name "$ID" -- payload idle
    sbx exec "$ID" sh -c 'echo snapshot >/note'
    sbx snapshot --files-only "$ID" usual
    sbx delete --force "$ID"
    assert_in_use "$DATA_FOLDER/snapshots/usual"
    sbx fork usual "$ID"
    sbx snapshot --files-only --store elsewhere "$ID" other
    sbx delete --force "$ID"
    sbx snapshots rm usual
    assert_in_use "$WORK/elsewhere/other"

    sbx fork --store elsewhere other copy
    sbx snapshots --store elsewhere rm other
    run -0 --separate-stderr sbx exec copy sh -c 'cat /note; echo fork >/note; cat /note'
    assert_lines snapshot fork
    assert_equal "$(<"$(root_of "$DIGEST")/note")" image
    assert_in_use "$STATE_ROOT/copy"
    sbx images rm --force oci:layout
    assert_stored
}

@test "a sleeping sandbox keeps its image, and wakes with a root of its own" {
    make_image layout "$BASE" 'file note text=image'
    defer sbx delete --force "$ID"
    sbx try --image oci:layout --persist --detach --name "$ID" -- payload idle
    sbx exec "$ID" sh -c 'echo asleep >/note'
    sbx suspend "$ID"
    [[ ! -e $STATE_ROOT/$ID ]]
    assert_in_use "$DATA_FOLDER/sandboxes/$ID"
    run -0 --separate-stderr sbx exec "$ID" sh -c 'cat /note; echo awake >/note; cat /note'
    assert_lines asleep awake
    assert_equal "$(<"$(root_of "$DIGEST")/note")" image
    sbx delete --force "$ID"
    sbx images rm oci:layout
    assert_stored
}

@test "prune spares an image in use" {
    make_image layout "$BASE"
    first=$DIGEST
    sbx try --image oci:layout --detach --name "$ID" -- payload idle
    make_image layout 'file b'
    sbx images pull oci:layout
    run -0 sbx images prune
    assert_lines
    assert_stored "$first" "$DIGEST"
}

@test "a killed pull leaves nothing" {
    make_image layout 'file a'
    start_stuck_pull
    kill -KILL "$PULL"
    wait "$PULL" || true
    assert_no_process_left
    assert_stored
    assert_equal "$(sbx list --quiet)" ''
}

@test "the next pull removes what a crash left, and spares a pull that is under way" {
    make_image layout 'file a'
    start_stuck_pull
    mkdir -p "$STORE/.@unpack-crashed/root/unpacked/half"
    make_image other 'file b'
    sbx images pull oci:other
    assert_stored "$DIGEST" "${STAGING##*/}"
    kill "$PULL"
    wait "$PULL" || true
}

@test "a store of version 1 opens, and a later or damaged one is refused with the fix" {
    cp -r "$BATS_TEST_DIRNAME/version-1" "$STORE"
    chmod 700 "$STORE"
    image=$(echo "$STORE"/sha256-*)
    # The fixture holds no program, and git keeps no empty folder.
    cp -a "$ROOTFS/bin" "$image/rootfs"
    mkdir "$image/users"
    [[ $HOSTTYPE != aarch64 ]] || sed -i s/amd64/arm64/ "$image/config.json"
    assert_json "$(sbx images --format json)" \
        'map([.name, .bytes > 0, .pulled[:2]]) == [["localhost:5000/fixture:1", true, "20"]]'
    assert_equal "$(sbx try --image localhost:5000/fixture:1)" 'stored /etc'

    for file in "$image/image.json" "$STORE/names.json"; do
        sed -i 's/"version": 1/"version": 2/' "$file"
        run sbx try --image localhost:5000/fixture:1
        assert_error "$file has version 2" upgrade
        truncate -s 10 "$file"
        run sbx try --image localhost:5000/fixture:1
        assert_error "$file is damaged: "
    done
    rm "$STORE/names.json"
    sbx images rm "$(sbx images --quiet)"
    assert_stored
}

@test "a store that others can enter is refused" {
    mkdir -m 755 "$STORE"
    run sbx images
    assert_error 'chmod 700'
}
