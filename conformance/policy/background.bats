# `exec --json`, `exec --background`, `logs` and `kill --exec`.
# bats file_tags=own
# shellcheck disable=SC2016 # variables in single quotes are for the workload's shell

load ../lib/harness
load records
PROFILE=standard

# follow FILE: copies the log of EXEC there for as long as it runs, and sets FOLLOWER.
follow() {
    sbx_background logs --exec "$EXEC" --follow "$ID" >"$1"
    FOLLOWER=$!
}

assert_exec_record() {
    assert_json "$(sbx result --exec "$EXEC" --wait "$ID")" "$1"
}

# count_processes PATTERN: in the sandbox.
count_processes() {
    sbx exec "$ID" ps -o args | grep -c "^$1" || true
}

# bats test_tags=smoke
@test "--json prints the record with the output and the notices, and nothing else" {
    start_idle
    run -3 sbx exec --json -e AGENTSBX_OUTPUT=8 -e AGENTSBX_OUTPUT_TAIL=0 "$ID" \
        sh -c 'read -r line; echo "$line"; echo 0123456789 >&2; exit 3' <<<'"é"'
    assert_json "$output" '.reason == "exited" and .exitCode == 3 and .stdout.text == "\"é\"\n"
        and (.stderr.text | startswith("01234567") and (contains("agentsbx: stderr") | not))
        and any(.notices[]; contains("output=8"))'
    assert_equal "${#lines[@]}" 1
    EXEC=$(jq -r .execId <<<"$output")
    assert_exec_record ". == ($output | del(.stdout.text, .stderr.text))"

    run -124 sbx exec --json -e AGENTSBX_EXEC_TIMEOUT=100ms "$ID" payload spin 60
    assert_json "$output" '.reason == "timeout" and any(.notices[]; contains("exec-timeout=100ms"))'
}

@test "--json gives bytes that are no text as base64, and hides secrets" {
    local size
    start_idle
    for size in 1000 1001 1002; do
        run -0 sbx exec --json "$ID" payload noise "$size" 1
        assert_json "$output" '.stdout | has("text") | not'
        assert_equal "$(jq -r .stdout.base64 <<<"$output")" "$(payload noise "$size" 1 | base64 -w0)"
    done
    run -0 sbx exec --json -e MY_TOKEN=hunter22hunter "$ID" sh -c 'echo $MY_TOKEN; printf "a\0" >&2'
    assert_json "$output" '.stdout.text == "**************\n" and .stderr.base64 == "YQA="'
}

@test "--json gives a failure of the runtime as an object" {
    run -255 --separate-stderr sbx exec --json "$ID" true
    assert_json "$output" 'keys == ["error"] and (.error | contains("does not exist"))'
    start_idle
    run -127 --separate-stderr sbx exec --json "$ID" missing
    assert_json "$output" '.error | contains("not found")'
    run -255 --separate-stderr sbx exec --json --tty "$ID" true
    assert_json "$output" '.error | contains("drop --tty")'
    run -255 --separate-stderr sbx exec --json --no-such-flag "$ID" true
    assert_json "$output" '.error | contains("no-such-flag")'
}

@test "--json gives a failure as an object, though it came before that flag was read" {
    local words
    for words in '--bad exec --json id true' '--bad value try --json -- true' \
        '--log-format bad try --name a --json true' 'try --bad value --json -- true' \
        'try --name a --name bad --draft=bad --json=true -- true' 'exec --json=true --bad id true'; do
        # shellcheck disable=SC2086 # several words
        run ! --separate-stderr sbx $words
        assert_json "$output" 'keys == ["error"] and (.error | test("bad|twice"))'
    done
    # Here the flag is the workload's, or is switched off, or is not the command's.
    for words in '--bad exec id tool --json' 'try --bad -- tool --json' '--bad try --json=false true' \
        '--bad list --json'; do
        # shellcheck disable=SC2086
        run ! --separate-stderr sbx $words
        assert_lines
        assert_contains "$stderr" -bad
    done
}

@test "a program that is missing gives 127 and one that cannot run 126, but engines get 255" {
    printf '#!/missing\n' >"$ROOTFS/bin/orphan"
    printf '\1\2\3\4' >"$ROOTFS/bin/garbage"
    chmod +x "$ROOTFS/bin/orphan" "$ROOTFS/bin/garbage"
    start_idle
    run -127 sbx exec "$ID" orphan
    run -127 sbx exec --background "$ID" missing
    assert_error 'not found'
    run -126 sbx exec "$ID" garbage
    assert_error 'exec format error'
    run -126 sbx exec "$ID" /bin
    run -255 sbx exec --detach "$ID" missing
}

@test "-e NAME takes the caller's value, and leaves out one that the caller lacks" {
    add_env KEPT=config
    start_idle
    GIVEN='a=b c' EMPTY='' run -0 sbx exec -e GIVEN -e EMPTY -e KEPT -e ABSENT "$ID" \
        sh -c 'echo "$GIVEN,${EMPTY-unset},$KEPT,${ABSENT-unset}"'
    assert_lines 'a=b c,,config,unset'
}

@test "--env-file gives way to -e, and a relative --cwd starts at the container's" {
    mkdir -p "$ROOTFS/home/inner"
    config '.process.cwd = "/home"'
    printf '# comment\nA=file\r\nB=file\n' >variables
    start_idle
    run -0 sbx exec -e B=flag --env-file variables --cwd inner "$ID" sh -c 'echo "$A $B $PWD"'
    assert_lines 'file flag /home/inner'
    echo 'export A=1' >variables
    run -255 sbx exec --env-file variables "$ID" true
    assert_error '--env-file' 'line 1'
}

@test "--environ takes values with line breaks, and --id-file names a detached exec" {
    start_idle
    printf 'A=one\ntwo\0B=file\0' >environ
    sbx exec --detach --id-file id --environ environ -e B=flag "$ID" \
        sh -c '[ "$A $B" = "$(printf "one\ntwo flag")" ] && exit 7' </dev/null >/dev/null 2>&1
    EXEC=$(<id)
    assert_exec_record '.exitCode == 7'
    printf 'HOME\0' >environ
    run -255 sbx exec --environ environ "$ID" true
    assert_contains "$output" --environ NAME=VALUE
}

@test "try --json prints the record, and try --detach keeps a log" {
    run -3 sbx try --json --name "$ID" --rootfs "$ROOTFS" -- sh -c 'echo out; echo error >&2; exit 3'
    assert_json "$output" '.id == "'"$ID"'" and .exitCode == 3 and (has("execId") | not)
        and .stdout.text == "out\n" and .stderr.text == "error\n"'
    run -124 sbx --set timeout=100ms try --json --rootfs "$ROOTFS" -- payload idle
    assert_json "$output" '.stdout.text == "ready\n" and any(.notices[]; contains("timeout=100ms"))'
    run -127 --separate-stderr sbx try --json --rootfs "$ROOTFS" -- missing
    assert_json "$output" 'keys == ["error"]'

    run -0 --separate-stderr sbx try --detach --json --name "$ID" --rootfs "$ROOTFS" -- payload idle
    assert_json "$output" ". == {id: \"$ID\"}"
    sbx_background logs --follow "$ID" >followed
    FOLLOWER=$!
    await text followed ready
    sbx kill "$ID" TERM
    wait "$FOLLOWER"
    assert_contains "$(<followed)" TERM
}

# bats test_tags=smoke
@test "a background exec outlasts exec-timeout, takes signals, and its log follows it to the end" {
    SBX_FLAGS=(--set exec-timeout=300ms)
    start_idle
    EXEC=$(sbx exec --background "$ID" payload idle)
    follow followed
    await text followed ready
    run -124 sbx exec "$ID" payload spin 60
    run sbx result --exec "$EXEC" "$ID"
    assert_error 'has not ended'
    sbx kill --exec "$EXEC" "$ID" USR1
    await text followed USR1
    assert_equal "$(sbx logs --exec "$EXEC" "$ID")" "$(<followed)"
    sbx kill --exec "$EXEC" "$ID" TERM
    wait "$FOLLOWER"
    assert_exec_record '.reason == "exited" and .exitCode == 42 and .execId == "'"$EXEC"'"'
    assert_state running
    sbx delete --force "$ID"
    assert_equal "$(sbx logs --exec "$EXEC" --follow "$ID")" "$(<followed)"
}

@test "a background exec may ask for a deadline, and its notices are in its log" {
    # The same as the sandbox's, which would not apply unasked.
    SBX_FLAGS=(--set exec-timeout=100ms)
    start_idle
    run -0 sbx exec --background --json -e AGENTSBX_EXEC_TIMEOUT=100ms "$ID" payload spin 60
    assert_json "$output" "keys == [\"execId\", \"id\"] and .id == \"$ID\""
    EXEC=$(jq -r .execId <<<"$output")
    assert_contains "$(sbx logs --exec "$EXEC" --follow "$ID")" 'agentsbx: ' exec-timeout=100ms
    assert_exec_record '.reason == "timeout"'
}

@test "a background exec ends with its sandbox, and has its record" {
    start_idle
    EXEC=$(sbx exec --background "$ID" payload idle)
    follow followed
    await text followed ready
    sbx delete --force "$ID"
    wait "$FOLLOWER"
    assert_exec_record '.signal == 9'
}

# bats test_tags=smoke
@test "kill --exec ends one exec with all that it started, and no other" {
    start_idle
    sbx exec --background "$ID" sleep 1001
    EXEC=$(sbx exec --background "$ID" sh -c 'setsid sleep 1002 & sleep 1002 & echo up; wait')
    follow followed
    await text followed up
    sbx kill --exec "$EXEC" "$ID"
    assert_json "$(sbx result --exec "$EXEC" "$ID")" '.reason == "signaled" and .exitCode == 137'
    assert_equal "$(count_processes 'sleep 1002') $(count_processes 'sleep 1001')" '0 1'
    sbx kill --exec "$EXEC" "$ID"
    run sbx kill --exec "$EXEC" "$ID" TERM
    assert_error 'has ended'
}

# bats test_tags=cgroup
@test "kill --exec ends the children that a finished exec left" {
    start_idle
    EXEC=$(sbx exec --json "$ID" sh -c 'mkfifo /dev/shm/up
        (echo >/dev/shm/up; exec sleep 1003) & read -r _ </dev/shm/up' | jq -r .execId)
    assert_equal "$(count_processes '.*sleep 1003')" 1
    sbx kill --exec "$EXEC" "$ID"
    assert_equal "$(count_processes '.*sleep 1003')" 0
    sbx exec "$ID" true
}

@test "a log goes on through a rollback, and a fork has its own" {
    local store=--store=$WORK/store
    sbx --set root=ephemeral try --detach --name "$ID" --rootfs "$ROOTFS" -- payload idle
    sbx_background logs --follow "$ID" >followed
    await text followed ready
    sbx snapshot "$store" --files-only "$ID" saved
    sbx fork "$store" saved "$ID-fork"
    sbx_background logs --follow "$ID-fork" >forked
    await text forked ready
    sbx kill "$ID-fork" USR2
    await text forked USR2

    sbx rollback "$store" "$ID" saved
    await text followed $'ready\nready'
    sbx kill "$ID" USR1
    await text followed USR1
    assert_equal "$(grep -v '^agentsbx: ' followed | xargs)" 'ready ready USR1'
}

@test "a log is capped and redacted, and --input feeds the command" {
    SBX_FLAGS=(--set output=20 --set output-tail=5)
    add_env MY_TOKEN=hunter22hunter
    start_idle
    mkfifo input
    EXEC=$(sbx exec --background --input input "$ID" \
        sh -c 'read -r last; echo $MY_TOKEN; seq "$last"')
    echo 1000 >input
    run -0 sbx logs --exec "$EXEC" --follow "$ID"
    assert_contains "$output" '**************' 'bytes dropped]' $'\n1000\n' output=20
    run -1 grep -r hunter22 "$RECORDS"
    assert_exec_record '.exitCode == 0'
}

@test "with no cap, a log keeps its newest 16 MiB" {
    SBX_FLAGS=(--set output=none)
    start_idle
    EXEC=$(sbx exec --background "$ID" sh -c 'head -c 40000000 /dev/zero; echo last')
    assert_exec_record '.stdout == {bytes: 40000005, droppedBytes: 0, redactions: 0}'
    sbx logs --exec "$EXEC" "$ID" >printed
    assert_equal "$(tr -d '\0' <printed)" "[agentsbx: $((40000005 - (16 << 20))) bytes dropped]"$'\nlast'
    (($(du -sm "$RECORDS" | cut -f1) <= 18))
}

@test "a wrong id or flag gets one line" {
    local command exec
    start_idle
    for command in logs kill result; do
        for exec in exec-0000000000000000 ../state ''; do
            run sbx "$command" --exec "$exec" "$ID"
            assert_error "no record of exec \"$exec\""
        done
    done
    run sbx logs "$ID"
    assert_error 'no output' --background
    run sbx logs nothing
    assert_error 'no record'
    run sbx exec --background --detach "$ID" true
    assert_error 'drop --detach'
    run sbx exec --input /dev/null "$ID" true
    assert_error 'needs --background'
    run sbx exec --background --input missing "$ID" true
    assert_error '--input missing'
    assert_state running
}

@test "level off refuses --json and --background, and runs nothing" {
    local flag
    PROFILE=off
    start_idle
    for flag in --json --background; do
        run -255 sbx exec "$flag" "$ID" touch /dev/shm/ran
        assert_contains "$output" "$flag" 'level off'
    done
    sbx exec "$ID" test ! -e /dev/shm/ran
}

@test "nothing runs on whose id could not be printed" {
    run ! sbx_to_full try --detach --name "$ID" --rootfs "$ROOTFS" -- payload idle
    assert_error 'cannot write to standard output'
    assert_record '.reason == "signaled"'
    assert_equal "$(sbx list --quiet)" ''

    workload payload idle
    sbx_start
    run ! sbx_to_full exec --background "$ID" sleep 600
    assert_error 'cannot write to standard output'
    EXEC=$(sbx result --execs "$ID" | jq -rs 'flatten | .[0].execId')
    assert_exec_record '.reason == "signaled"'
}
