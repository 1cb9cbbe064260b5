# Many of each thing that an agent does, at once. `make check` does a few, and `make soak` 1,000.
# bats file_tags=own,root,cgroupfs

load ../cells/cells
load soak
ROUNDS=$((${SOAK_ROUNDS:-160} / 10))

@test "drafts of one workspace are all applied, and none is left" {
    mkdir project
    : >expected
    sbx_command
    # shellcheck disable=SC2016 # for the inner shell
    storm bash -ec '"$@" try --workspace project --draft --name "soak-$0" -- sh -c "echo $0 >$0"
        "$@" apply "soak-$0" >/dev/null' '{}' "${SBX[@]}"
    assert_equal "$(sort -n project/*)" "$(seq "$ROUNDS")"
    assert_equal "$(ls -A "$DATA_FOLDER/drafts")" ''
}

@test "persistent sandboxes sleep, wake with their files, and leave nothing" {
    without_criu
    echo kept >expected
    sbx_command
    # shellcheck disable=SC2016 # for the inner shell
    storm bash -ec '"$@" try --persist --name "soak-$0" -- sh -c "echo kept >/tmp/$0"
        "$@" exec "soak-$0" true; "$@" suspend "soak-$0"
        "$@" exec "soak-$0" cat "/tmp/$0"; "$@" delete --force "soak-$0"' '{}' "${SBX[@]}"
    assert_equal "$(ls -A "$DATA_FOLDER/sandboxes")" ''
}

@test "cells that are sent at once each run once" {
    start_box
    assert_value "$(py 'seen = []; len(seen)')" 0
    : >expected
    sbx_command
    # shellcheck disable=SC2016 # for the inner shell
    storm bash -c '"$@" <<<"seen.append($0)"' '{}' "${SBX[@]}" cell "$ID"
    assert_value "$(py "sorted(seen) == list(range(1, $ROUNDS + 1))")" True
}
