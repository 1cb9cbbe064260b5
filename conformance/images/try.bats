# `try --image`: what an image's layers and config become.

load images

@test "layers apply in order, with whiteouts, opaque folders, links and zstd" {
    make_image layout --zstd "$BASE" \
        'file gone; file kept text=old; file opaque/old; file tree/a; file tree/b; file shared text=s' \
        'file .wh.gone; file kept text=new; file opaque/.wh..wh..opq; file opaque/new;
            file tree/.wh.a; symlink soft to=/kept; link hard to=shared'
    run -0 --separate-stderr in_image oci:layout 'cat soft hard; ls -A opaque tree | xargs; ls -A | grep -c -e gone -e wh; :'
    assert_lines new s 'opaque: new tree: b' 0
}

@test "the root is writable and private unless the policy says read-only, and the image never changes" {
    make_image layout --config '{"WorkingDir": "/made/here"}' "$BASE" 'file note text=image'
    sbx images pull oci:layout
    before=$(find "$(root_of "$DIGEST")" -printf '%p %m %s %C@\n')
    mkdir project
    for PROFILE in standard minimal off; do
        run -0 --separate-stderr in_image oci:layout 'cat /note; echo mine >/note; rm /bin/ls; cat /note' --rw project:/new
        assert_lines image mine
    done
    PROFILE=standard SBX_FLAGS=(--set root=readonly)
    run -0 --separate-stderr in_image oci:layout 'pwd; touch /tmp/a /note 2>&1; ls /tmp' --ro project:/new
    assert_lines /made/here 'touch: /note: Read-only file system' a
    assert_equal "$(find "$(root_of "$DIGEST")" -printf '%p %m %s %C@\n')" "$before"
}

@test "Entrypoint and Cmd combine with the arguments as in Docker" {
    make_image layout --config '{"Entrypoint": ["echo", "entry"], "Cmd": ["a  b", "c"]}' "$BASE"
    assert_equal "$(sbx try --image oci:layout)" 'entry a  b c'
    assert_equal "$(sbx try --image oci:layout -- other)" 'entry other'
    assert_equal "$(sbx try --image oci:layout --entrypoint pwd)" /
    assert_equal "$(sbx try --image oci:layout --entrypoint '' -- echo bare)" bare
    run sbx try --image oci:layout --entrypoint ''
    assert_error 'no command' 'after --'
    run -127 sbx try --image oci:layout --entrypoint absent
}

@test "Env, User and WorkingDir apply, flags win over them, and an image asks nothing of the policy" {
    make_image layout "$BASE" --config '{"User": "app", "WorkingDir": "/srv",
        "Env": ["PATH=/opt:/bin", "A=image", "B=image", "AGENTSBX_TIMEOUT=1ms"]}' \
        "file etc/passwd text=app:x:1234:77::/home/app:/bin/sh; file etc/group text=extra:x:88:app;
            dir home/app uid=1234 mode=700"
    run -0 --separate-stderr in_image oci:layout 'echo $(id -u):$(id -g) $PWD $A $B; touch ~/mine; ls ~/*; id -G;
        tr "\0" "\n" </proc/$$/environ | grep ^PATH' -e B=flag
    groups=77
    ((EUID != 0)) || groups='77 88'
    assert_lines '1234:77 /srv image flag' /home/app/mine "$groups" PATH=/opt:/bin
    run -0 --separate-stderr in_image oci:layout 'echo $(id -u):$(id -g) $PWD' --user 5:extra --cwd /tmp
    assert_lines '5:88 /tmp'
    run in_image oci:layout true --user stranger
    assert_error 'no user "stranger"'
}

@test "a workspace is /workspace, and names resolve as on the host" {
    make_image layout --config '{"WorkingDir": "/srv"}' "$BASE" \
        'symlink etc/resolv.conf to=/run/absent; file etc/hosts'
    mkdir project
    run -0 --separate-stderr in_image oci:layout 'pwd; echo made >file; hostname -i; cat /etc/hostname' --workspace project
    assert_lines /workspace 127.0.1.1 agentsbx
    assert_equal "$(<project/file)" made
    assert_equal "$(in_image oci:layout 'cat /etc/resolv.conf')" "$(</etc/resolv.conf)"
}

@test "a draft over an image holds the workspace's changes, and none of the root's" {
    make_image layout "$BASE"
    mkdir project
    in_image oci:layout 'echo root >/other; echo made >file' --workspace project --draft --name "$ID"
    [[ ! -e project/file ]]
    sbx apply "$ID"
    assert_equal "$(ls -A project) $(<project/file)" 'file made'
    sbx images rm oci:layout
}

# bats test_tags=root
@test "owners, set-id bits and file capabilities are the image's" {
    mkdir layer
    cp "$ROOTFS/bin/payload" layer/capable
    setcap cap_net_bind_service=ep layer/capable
    tar --xattrs -C layer -cf capable.tar capable
    make_image layout "$BASE" capable.tar 'file setid mode=6755 uid=100000'
    run -0 --separate-stderr in_image oci:layout 'stat -c "%a %u:%g" /setid'
    assert_lines '6755 100000:100000'
    assert_contains "$(getcap "$(root_of "$DIGEST")/capable")" cap_net_bind_service=ep
    assert_equal "$(stat -c %a "$STORE")" 700
}

@test "an archive of docker save runs, compressed too" {
    make_image layout "$BASE" 'file note text=saved'
    skopeo copy --quiet oci:layout docker-archive:saved.tar:app:1
    gzip -1 <saved.tar >'a b:c.tgz'
    # From version 25 on, Docker saves a layout with a manifest.json, whose layers may be gzipped.
    manifest=layout/blobs/$(jq -r '.manifests[0].digest | sub(":"; "/")' layout/index.json)
    jq 'def path: "blobs/" + (.digest | sub(":"; "/"));
        [{Config: (.config | path), Layers: (.layers | map(path))}]' "$manifest" >layout/manifest.json
    tar -C layout -cf newer.tar .
    for reference in saved.tar docker-archive:saved.tar:app:1 'a b:c.tgz' newer.tar; do
        assert_equal "$(in_image "$reference" 'cat /note')" saved
    done
}

@test "a second start reads no layer, until the layout changes" {
    make_image layout --tag one "$BASE" 'file note text=first'
    first=$DIGEST
    assert_equal "$(in_image oci:layout:one 'cat /note')" first
    mv layout/blobs blobs
    assert_equal "$(in_image "oci:$WORK/layout:one" 'cat /note')" first
    make_image layout --tag one "$BASE" 'file note text=second'
    assert_equal "$(in_image oci:layout:one 'cat /note')" second
    rm -r layout
    assert_equal "$(in_image oci:layout:one 'cat /note')" second
    assert_equal "$(in_image "${first:7:12}" 'cat /note')" first
}

@test "wrong flags and references get one line, and leave nothing" {
    mkfifo fifo.tar
    : >empty.tar
    make_image layout "$BASE"
    while IFS='|' read -r reference cause; do
        run sbx try --image "$reference" -- true
        assert_error "$cause"
    done <<'END'
|not an image's name
--help|not an image's name
two words|not an image's name
oci:|path is missing
oci:absent|no such file
oci:layout:absent|absent
absent.tar|no such file
./layout|oci:DIR
fifo.tar|not a regular file
empty.tar|cannot read it
END
    run sbx try --image oci:layout --rootfs "$ROOTFS" -- true
    assert_error 'use one of them'
    run sbx try --entrypoint sh -- true
    assert_error 'needs --image'
    run sbx try
    assert_error 'nothing to run'
    assert_stored
}
