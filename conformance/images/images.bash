# shellcheck shell=bash
# Loaded in place of the harness: images made offline, and what the store must look like.
# shellcheck disable=SC2034 # the variables are for the tests

# shellcheck source=conformance/lib/harness.bash
source "${BASH_SOURCE[0]%/*}/../lib/harness.bash"

PROFILE=standard
STORE=$DATA_FOLDER/images
# The first layer of an image that can run: busybox and payload.
BASE=$BATS_FILE_TMPDIR/base.tar

make_base() {
    tar -C "$TESTBED/bundle/rootfs" --owner=0 --group=0 -cf "$BASE" .
}

setup_file() {
    make_base
}

# make_image FOLDER [FLAG...] LAYER...: sets DIGEST. See make-image for the flags.
make_image() {
    DIGEST=$("$BATS_TEST_DIRNAME/make-image" "$@")
}

# in_image REF SCRIPT [FLAG...]
in_image() {
    sbx try --image "$1" "${@:3}" -- sh -c "$2"
}

root_of() {
    echo "$STORE/${1/:/-}/rootfs"
}

# assert_stored DIGEST...: the store holds these images, and nothing half made.
assert_stored() {
    assert_equal "$(find "$STORE" -mindepth 1 -maxdepth 1 ! -name lock ! -name names.json \
        -printf '%f\n' | sort)" "$(printf '%s\n' "${@/:/-}" | sort)"
}

# spy_on PROGRAM: its calls outside a sandbox are logged to ./calls.
spy_on() {
    mkdir -p "$WORK/spies"
    cat >"$WORK/spies/$1" <<END
#!/bin/sh
[ "\$0" = /tool ] || echo "$1 \$1" >>$WORK/calls
exec $(command -v "$1") "\$@"
END
    chmod +x "$WORK/spies/$1"
    PATH=$WORK/spies:$PATH
}
