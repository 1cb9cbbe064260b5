# The redactor's process, and secrets as users pass them. unit/redact*.c has the forms and shapes.
# bats file_tags=own
# shellcheck disable=SC2016,SC2154 # the workload's variables; bats' run sets stderr

load ../lib/harness
load records
PROFILE=standard

redactor() {
    find_supervisor && pgrep --parent "$SUPERVISOR" agentsbx-redact
}

# bats test_tags=smoke
@test "the redactor has no capability, a filter, and none of the supervisor's files" {
    local pid
    SBX_FLAGS=(--set redact=tokens)
    start_idle
    find_supervisor
    pid=$(redactor)
    assert_equal "$(status_field "$pid" CapPrm)" 0000000000000000
    assert_equal "$(status_field "$pid" Seccomp) $(status_field "$pid" NoNewPrivs)" '2 1'
    (($(status_field "$pid" Uid) != 0))
    if ((EUID == 0)); then
        run -0 readlink "/proc/$pid/fd/"*
        assert_matches "$(sort <<<"$output")" "^$STATE_ROOT/$ID/secrets"$'\nsocket:[^\n]*$'
        grep -q libpcre2 "/proc/$pid/maps"
        run -1 grep libpcre2 "/proc/$SUPERVISOR/maps"
    fi
}

@test "a sandbox with nothing to redact has no redactor" {
    add_env GPG_KEY=7169605F62C751356D054A26A821E680E5FA6305 PWD=/tmp URL=https://example.org/ \
        JOB=task-with-a-long-name-of-words npm_config_yes=true
    start_idle
    [[ ! -e $STATE_ROOT/$ID/secrets ]]
    run -1 redactor
}

@test "if the redactor dies, the command is stopped and nothing more of its output passes" {
    add_env MY_TOKEN=hunter22hunter
    mkfifo "$ROOTFS/tmp/go"
    workload_sh 'printf "ready hunter22hu"; read -r _ </tmp/go; echo "nter $MY_TOKEN"; payload idle'
    sbx_start
    await text "$OUT" ready
    kill -KILL "$(redactor)"
    assert_exit "$PID" 137
    assert_equal "$(<"$OUT")" 'ready '
    stderr=$(<"$ERR")
    assert_outcome output redact
    assert_record '.stdout.droppedBytes == 10'
}

@test "a secret in an argument is hidden in the output, the record and the audit log" {
    local token=ghp_a1B2c3D4e5a1B2c3D4e5a1B2c3D4e5a1B2c3
    run -0 --separate-stderr sbx try --name "$ID" -- env SHOP_API_KEY=made-up-value-1 "ANY=$token" \
        DB=postgres://me:s3cret-pw@db/x DB_PASS=postgres printenv SHOP_API_KEY ANY DB
    assert_lines '***************' "${token//?/*}" 'postgres://me:*********@db/x'
    assert_record '.args[1] == "SHOP_API_KEY=***************" and .args[4] == "DB_PASS=********"'
    assert_audit '.[0].args[3] == "DB=postgres://me:*********@db/x"'
    run -1 grep -r 'made-up\|ghp_\|s3cret' "$RECORDS"
}

@test "a weak password corrupts no archive" {
    mkdir -p data/var/lib/postgresql
    echo '{"id": 12345678}' >data/var/lib/postgresql/row.json
    tar -cf data.tar data
    add_env POSTGRES_PASSWORD=postgres DB_PASSWORD=12345678
    workload cat
    sbx_run <data.tar >copy.tar
    cmp data.tar copy.tar
    workload env
    run -0 sbx_run
    assert_contains "$output" 'POSTGRES_PASSWORD=********' 'DB_PASSWORD=********'
}

@test "an exec's secret stays hidden from later execs, and from the command that ran before it" {
    SBX_FLAGS=(--set output=none)
    mkfifo "$ROOTFS/tmp/go" log
    background cat log >seen
    workload_sh 'echo ready; read -r _ </tmp/go; cat /tmp/kept; exec payload idle'
    sbx create --bundle "$BUNDLE" "$ID" >log 2>/dev/null
    sbx start "$ID"
    await text seen ready
    sbx exec --env ONCE_TOKEN=hunter22hunter "$ID" sh -c 'echo "a $ONCE_TOKEN b" >/tmp/kept'
    run -0 --separate-stderr sbx exec "$ID" cat /tmp/kept
    assert_lines 'a ************** b'
    echo >"$ROOTFS/tmp/go"
    await text seen 'a ************** b'
}

@test "a secret whose second part comes late is hidden whole" {
    add_env MY_TOKEN=hunter22hunter
    workload_sh 'printf "a hunter22hunte"; sleep 0.3; echo "r b"; printf hunter22'
    run -0 --separate-stderr sbx_run
    assert_lines 'a ************** b' hunter22
}

@test "a bulk stream, which is searched in batches, loses no byte and shows no secret" {
    local secret=correct-Horse-battery-9 token=ghp_abcdefghijklmnopqrstuvwxyzABCDEFGHIJ
    SBX_FLAGS=(--set output=none --set 'redact=secrets,tokens')
    add_env "API_KEY=$secret"
    seq 300000 | sed "s/\$/ $secret task_ $token/" >"$ROOTFS/log"
    workload cat /log
    sbx_run >said
    seq 300000 | sed "s/\$/ ${secret//?/*} task_ ${token//?/*}/" | cmp - said
}
