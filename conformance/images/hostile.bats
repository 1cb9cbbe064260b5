# A bad image is refused or contained, and leaves nothing half made.

load images

# assert_refused PIECE [FLAG...]: of ./layout, which is then removed.
assert_refused() {
    run sbx images pull "${@:2}" oci:layout
    assert_error 'image oci:layout: ' "$1"
    assert_stored
    assert_json "$(sbx images --format json)" '. == []'
    rm -r layout
}

largest_blob() {
    find layout/blobs -type f -printf '%s %p\n' | sort -n | sed -n '$s/.* //p'
}

@test "a corrupt image is refused" {
    make_image layout "$BASE"
    printf 12345678 | dd of="$(largest_blob)" bs=1 seek=5000 conv=notrunc status=none
    assert_refused 'Digest did not match'
    make_image layout "$BASE"
    rm "$(largest_blob)"
    assert_refused 'no such file'
    head -c 100000 "$BASE" >cut.tar
    make_image layout cut.tar
    assert_refused 'unexpected EOF'
    make_image layout --config '{"Env": 1}' 'file a'
    assert_refused Env
    make_image layout --platforms s390x 'file a'
    assert_refused 'it is for linux/s390x'
}

@test "other layers cannot take an image's id" {
    make_image layout 'file a' 'file b text=true' --last-layer 'file b text=forged'
    assert_refused 'diffid mismatch'
    make_image layout 'file a' 'file b text=true' --last-layer ''
    assert_refused 'lists 3 layers and its manifest 2'
}

@test "an image over the limit is refused, and passes under a higher one" {
    make_image layout 'file zeros zeros=30000000'
    cp -r layout copy
    assert_refused 'larger than 8MiB' --max-size 8m
    sbx images pull --max-size 64m oci:copy
    assert_json "$(sbx images --format json)" '.[0].bytes >= 30000000'
}

@test "an unpacker that passes the limit is stopped before it ends" {
    mkdir spies
    printf '#!/bin/sh\nhead -c 30M /dev/zero >/flood; exec sleep 600\n' >spies/umoci
    chmod +x spies/umoci
    make_image layout 'file a'
    PATH=$WORK/spies:$PATH assert_refused 'larger than 8MiB' --max-size 8m
}

# bats test_tags=root
@test "an image that would fill the disk is refused" {
    mkdir -m 700 "$STORE"
    host_mount -t tmpfs -o size=16m,mode=700 tmpfs "$STORE"
    make_image layout 'file zeros zeros=30000000'
    assert_refused 'does not fit on the disk'
    make_image layout "$BASE"
    assert_equal "$(in_image oci:layout 'echo fits')" fits
}

@test "links and dots in a layer stay inside the image" {
    mkdir outside
    echo host >outside/file
    make_image layout "$BASE" \
        "symlink absolute to=$WORK/outside; symlink up to=../../../../../../..$WORK/outside" \
        "file absolute/a text=a; file up/b text=b; file ../../../../../../..$WORK/outside/c text=c;
            file absolute/.wh.file; symlink etc/hosts to=$WORK/outside/file;
            symlink etc/passwd to=$WORK/outside/file; symlink tmp to=$WORK/outside"
    run -0 --separate-stderr in_image oci:layout "ls $WORK/outside"
    assert_lines a b c
    assert_equal "$(ls -A outside) $(<outside/file)" 'file host'
    sbx images rm oci:layout
    assert_equal "$(<outside/file)" host

    make_image layout "link stolen to=../../../../../../..$WORK/outside/file"
    assert_refused 'cannot unpack it'
}

@test "a layout's links lead to no file of the host's" {
    make_image layout "$BASE"
    cp -r layout sound
    blob=$(largest_blob)
    ln -sf "$WORK/sound/${blob#layout/}" "$blob"
    assert_refused 'no such file'
    sbx images pull oci:sound
}

@test "the unpacker has no network, and can write nothing of the host's" {
    mkdir spies outside
    cat >spies/umoci <<END
#!/bin/sh
$(command -v umoci) "\$@" || exit
[ -d /unpacked ] || exit 0
for path in $WORK/outside /usr $STORE; do
    [ -w \$path ] && echo "writable \$path"
done >/unpacked/report
sed -n 's/^ *\([^ ]*\):.*/\1/p' /proc/net/dev >>/unpacked/report
grep ^Seccomp: /proc/self/status >>/unpacked/report
END
    chmod +x spies/umoci
    make_image layout 'file a'
    PATH=$WORK/spies:$PATH PROFILE=off sbx images pull oci:layout
    assert_equal "$(<"$(root_of "$DIGEST")/report")" $'lo\nSeccomp:\t2'
}

@test "an image makes no device and no overlay attribute, and its FIFO blocks nothing" {
    make_image layout "$BASE" \
        'char device; dir marked xattr=trusted.overlay.redirect:/bin; fifo etc/passwd; fifo etc/group'
    run -0 --separate-stderr in_image oci:layout 'stat -c %F /device; ls /marked' --user 0:0
    assert_lines 'regular empty file'
    run -0 python3 -c 'import os, sys; print(os.listxattr(sys.argv[1]))' "$(root_of "$DIGEST")/marked"
    assert_lacks "$output" overlay
}

@test "closed and deep folders are removed with their image" {
    make_image layout "dir closed mode=0; file closed/in mode=0; file $(printf 'd/%.0s' {1..100})leaf;
        dir . mode=555"
    sbx images pull oci:layout
    assert_stored "$DIGEST"
    sbx images rm oci:layout
    assert_stored
}

@test "an image's text reaches the terminal as text" {
    make_image layout --config '{"User": "a\u001b[2J\nb", "Cmd": ["true"]}' "$BASE"
    run sbx try --image oci:layout
    assert_error 'a\x1b[2J\x0ab'
    make_image layout $'link "a\e[2J" to=absent'
    run sbx images pull oci:layout
    assert_error 'cannot unpack it'
    assert_lacks "$output" $'\e'
}
