#!/usr/bin/env bats
# Help, version, logs, the words of errors, spec and features.

load helpers

# assert_help COMMAND FLAG...
assert_help() {
    run -0 sbx "$1" --help
    assert_contains "$output" "$@"
}

@test "--help lists every command and global flag" {
    for flag in --help -h help; do
        run -0 "$AGENTSBX" "$flag"
        assert_contains "$output" create delete events exec features kill list pause ps resume \
            run spec start state update --debug --log --log-format --root --systemd-cgroup --rootless
    done
}

@test "each command's --help names runc's flags" {
    local creating=(--bundle --console-socket --pidfd-socket --pid-file --no-pivot
        --no-new-keyring --preserve-fds)
    assert_help create "${creating[@]}"
    assert_help run "${creating[@]}" --detach --keep --no-subreaper
    assert_help exec --console-socket --pidfd-socket --cwd --env --tty --user --additional-gids \
        --process --detach --pid-file --process-label --apparmor --no-new-privs --cap \
        --preserve-fds --cgroup --ignore-paused
    assert_help delete --force
    assert_help list --format --quiet
    assert_help ps --format
    assert_help spec --bundle --rootless
    assert_help events --interval --stats
    assert_help update --resources --memory --pids-limit
    for command in start state kill pause resume features; do
        assert_help "$command"
    done
    run -0 sbx help exec
    assert_contains "$output" --additional-gids
}

@test "--version has the form that engines parse" {
    for flag in --version -v; do
        run -0 "$AGENTSBX" "$flag"
        assert_matches "${lines[0]}" '^[a-z]+ version [0-9]+\.[0-9]+\.[0-9]+'
        assert_contains "$output" $'\nspec: 1.3.'
    done
}

@test "flags take their value after a space or an equals sign, with one dash or two" {
    workload echo ran
    for form in "--bundle=$BUNDLE" "-bundle $BUNDLE" "-b=$BUNDLE" "--detach=false -b $BUNDLE"; do
        # shellcheck disable=SC2086 # the words of a command
        run -0 sbx run $form "$ID"
        assert_lines ran
    done
    run -0 sbx run "$ID" --bundle "$BUNDLE"
    assert_lines ran
}

# bats test_tags=own
@test "a wrong command line gets one line that names the fault" {
    run sbx frobnicate
    assert_error frobnicate
    run sbx --frobnicate list
    assert_error frobnicate
    run sbx create --frobnicate "$ID"
    assert_error frobnicate
    run sbx create --bundle
    assert_error bundle
    run sbx create --bundle "$BUNDLE" --preserve-fds many "$ID"
    assert_error preserve-fds
    run sbx --log-format xml list
    assert_error xml
    for command in create run start state kill delete exec ps pause resume; do
        run sbx "$command"
        assert_error "$command"
    done
    run sbx start one two
    assert_error start
}

@test "an id that could name another folder is refused" {
    for id in ../escape a/b . .. '' 'a b' $'a\nb'; do
        run sbx create --bundle "$BUNDLE" "$id"
        if is_peer; then assert_error; else assert_error 'invalid container ID'; fi
        run ! sbx state "$id"
    done
    assert_nothing_left
    [[ ! -e $STATE_ROOT/../escape ]]
}

@test "every command says that an unknown container does not exist" {
    for command in start state kill delete ps pause resume; do
        run sbx "$command" "$ID"
        assert_error 'does not exist'
    done
    run -255 sbx exec "$ID" true
    assert_error 'does not exist'
}

# bats test_tags=smoke
@test "a program that cannot run fails create, in the words that Docker matches" {
    local program words
    while read -r program words; do
        workload "$program"
        run sbx create --bundle "$BUNDLE" "$ID"
        assert_error "$program" "$words"
        assert_nothing_left
    done <<'END'
missing executable file not found in $PATH
/bin/missing no such file or directory
/etc/passwd permission denied
END
}

@test "an error goes to the JSON log and to standard error" {
    run --separate-stderr sbx --log log --log-format json state "$ID"
    assert_contains "$stderr" 'does not exist'
    assert_equal "$output" ''
    run sbx --log log --log-format json start "$ID"
    assert_json "[$(paste -sd, log)]" 'length == 2 and all(.level == "error" and
        (.msg | contains("does not exist")) and (.time | test("^20..-..-..T..:..:..")))'
}

@test "an error from inside the container reaches the log whole, whatever its text" {
    workload $'/a "quoted"\\name'
    run ! sbx --log log --log-format json create --bundle "$BUNDLE" "$ID"
    assert_json "$(tail -n 1 log)" '.level == "error" and (.msg | test("quoted.*no such file"))'
}

@test "a good run logs nothing, unless --debug" {
    run -0 sbx --log log run --bundle "$BUNDLE" "$ID"
    assert_equal "$output$(<log)" ''
    run -0 sbx --debug --log log run --bundle "$BUNDLE" "$ID"
    assert_matches "$(<log)" '^time="[^"]+" level=debug msg='
}

# bats test_tags=root
@test "spec writes a config that runs, and never overwrites one" {
    rm "$BUNDLE/config.json"
    sbx spec --bundle "$BUNDLE"
    BASE_CONFIG=$(<"$BUNDLE/config.json")
    assert_json "$BASE_CONFIG" '.process.terminal and .process.args == ["sh"] and
        .root == {path: "rootfs", readonly: true} and .process.noNewPrivileges and
        (.linux.maskedPaths | index("/proc/kcore")) and (.ociVersion | startswith("1.3"))'
    run sbx spec -b "$BUNDLE"
    assert_error config.json exists

    use_id "$ID"
    config '.process.terminal = false'
    run -0 sbx_run <<<'echo ran'
    assert_lines ran
}

# bats test_tags=smoke
@test "spec --rootless maps the caller to root" {
    cd "$BUNDLE"
    rm config.json
    sbx spec --rootless
    BASE_CONFIG=$(<config.json)
    assert_json "$BASE_CONFIG" ".linux | (.namespaces | map(.type) | index(\"user\")) and
        .uidMappings == [{containerID: 0, hostID: $EUID, size: 1}] and .resources == null"
    use_id "$ID"
    config '.process.terminal = false'
    run -0 sbx_run <<<'id -u'
    assert_lines 0
}

@test "features has what containerd and Kubernetes look for" {
    run -0 "$AGENTSBX" features
    assert_json "$output" '.ociVersionMin == "1.0.0" and (.ociVersionMax | startswith("1.3")) and
        (.hooks | length == 6) and (["rro", "tmpcopyup", "rbind"] - .mountOptions == []) and
        (.linux | (.namespaces | sort) == ["cgroup", "ipc", "mount", "network", "pid", "time",
                                           "user", "uts"] and
            (.capabilities | index("CAP_CHECKPOINT_RESTORE")) and .mountExtensions.idmap.enabled and
            .cgroup.v1 and .cgroup.v2 and .cgroup.systemd and .netDevices.enabled and
            .apparmor.enabled and .selinux.enabled and
            (.memoryPolicy.modes | index("MPOL_BIND")) and
            (.seccomp | .enabled and (.actions | index("SCMP_ACT_NOTIFY")) and
                (.operators | length == 7) and (.archs | index("SCMP_ARCH_AARCH64"))))'
}

# bats test_tags=own
@test "features marks the policy's annotations as potentially unsafe" {
    assert_json "$(sbx features)" '.potentiallyUnsafeConfigAnnotations | index("io.agentsbx.") != null'
}

# bats test_tags=own
@test "output that cannot be written is an error, with its own cause" {
    run -1 sbx_to_full features
    assert_error 'cannot write to standard output'
    assert_lacks "$output" 'no such file'
}
