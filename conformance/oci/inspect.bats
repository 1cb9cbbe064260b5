#!/usr/bin/env bats
# list, ps, pause and resume.

load helpers

@test "list shows every container, as a table, as JSON, or by id" {
    local first=$ID
    start_idle
    use_id "$first-second"
    sbx_create

    run -0 sbx list
    assert_matches "${lines[0]}" '^ID +PID +STATUS +BUNDLE +CREATED +OWNER$'
    assert_matches "${lines[1]}" "^$first +[0-9]+ +running +$BUNDLE +20[^ ]+ +$(id -un)$"
    assert_matches "${lines[2]}" "^$ID +$PID +created +$BUNDLE "
    run -0 sbx list --quiet
    assert_lines "$first" "$ID"
    assert_json "$(sbx list --format json)" "map(.status) == [\"running\", \"created\"] and
        (.[1] | .id == \"$ID\" and .pid == $PID and .bundle == \"$BUNDLE\" and .owner != \"\")"
}

@test "list of nothing is empty, and an unknown format is refused" {
    mkdir "$STATE_ROOT"
    run -0 sbx list -q
    assert_equal "$output" ''
    assert_json "$(sbx list -f json)" 'length == 0'
    run sbx list --format yaml
    assert_error format
}

# bats test_tags=root,smoke,core
@test "ps lists the container's processes, those of exec among them" {
    start_idle
    sbx exec --detach --pid-file pid "$ID" sleep 600 >/dev/null 2>&1
    assert_json "$(sbx ps --format json "$ID")" "contains([$PID, $(<pid)]) and (index($$) | not)"

    run -0 sbx ps "$ID"
    assert_matches "${lines[0]}" '^UID +PID +PPID'
    assert_contains "$output" 'payload idle' 'sleep 600'
    assert_lacks "$output" bats

    run -0 sbx ps "$ID" -e -o comm,pid
    assert_matches "${lines[0]}" '^COMMAND +PID$'
    assert_contains "$output" sleep
}

# bats test_tags=root
@test "ps of a stopped container is empty" {
    sbx_start
    assert_exit "$PID" 0
    assert_json "$(sbx ps -f json "$ID")" 'length == 0'
}

# bats test_tags=root,smoke,core
@test "pause holds the container until resume" {
    start_idle
    sbx pause "$ID"
    assert_state paused
    sbx kill "$ID" USR1
    run sbx exec "$ID" true
    assert_error paused
    assert_equal "$(<"$OUT")" ready

    sbx resume "$ID"
    assert_state running
    await text "$OUT" USR1
}

# bats test_tags=root
@test "pause needs a running container, and resume a paused one" {
    start_idle
    run sbx resume "$ID"
    assert_error 'not paused'
    sbx kill "$ID"
    assert_exit "$PID" 42
    run sbx pause "$ID"
    assert_error 'not running'
}
