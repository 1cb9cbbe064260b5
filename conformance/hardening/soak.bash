# shellcheck shell=bash
# What the soaks share: `load soak` after the harness, with ROUNDS set.

# storm COMMAND...: 32 at a time, with {} as the round's number. Each must print the file `expected`.
storm() {
    deadline $((TEST_SECONDS + ROUNDS))
    # shellcheck disable=SC2016 # for the inner shell
    seq "$ROUNDS" | xargs --max-procs 32 --replace bash -o pipefail -c \
        '"$@" 2>&1 | diff --text expected - | head -c 1000 >&2 && echo whole' - "$@" >verdicts 3>&- 4>&-
    assert_equal "$(grep -cx whole verdicts)" "$ROUNDS"
}

# footprint PID...: their descriptors, and their private memory in KiB.
footprint() {
    local pid descriptors=0 memory=0
    for pid; do
        descriptors=$((descriptors + $(find "/proc/$pid/fd" -mindepth 1 | wc -l)))
        memory=$((memory + $(awk '/^RssAnon/ { print $2 }' "/proc/$pid/status")))
    done
    echo "$descriptors $memory"
}

# assert_flat FOOTPRINT PID...
assert_flat() {
    local descriptors memory descriptors_after memory_after
    read -r descriptors memory <<<"$1"
    read -r descriptors_after memory_after < <(footprint "${@:2}")
    # The first measuring of `disk` keeps one, and one that is under way holds another.
    ((descriptors_after <= descriptors + 2)) ||
        fail "$descriptors descriptors became $descriptors_after" || return
    # AddressSanitizer holds on to what is freed.
    [[ $BUILD_DIR == */sanitize ]] || ((memory_after <= memory + 64)) ||
        fail "memory grew from $memory to $memory_after KiB"
}
