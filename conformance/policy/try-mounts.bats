#!/usr/bin/env bats
# `try` and the host's mounts, and the mounts that the host takes away from it.

load try

# bats test_tags=root
@test "a workspace or bind may lie below other mounts in /usr, whose private files stay unreadable" {
    host_mount -t tmpfs -o mode=755 tmpfs /usr/src
    mkdir -p /usr/src/{app,inner}
    host_mount -t tmpfs -o mode=755 tmpfs /usr/src/inner
    mkdir /usr/src/inner/data
    echo shown >/usr/src/inner/data/file
    (umask 077 && echo planted >/usr/src/token)
    for root in engine ephemeral; do
        SBX_FLAGS=(--set "root=$root")
        run -0 try --workspace /usr/src/app --ro /usr/src/inner/data -- \
            sh -c 'pwd >$0; cat ../token 2>&-; cat ../inner/data/file' "$root"
        assert_lines shown
        assert_equal "$(<"/usr/src/app/$root")" /usr/src/app
    done
}

# bats test_tags=root
@test "AGENTSBX_ROOT=ephemeral makes the root writable, as --set does" {
    AGENTSBX_ROOT=ephemeral run -0 try -- sh -ec 'echo new | tee "/usr/bin/$0" "/$0"' "$ID"
    assert_lines new
    [[ ! -e /usr/bin/$ID ]]
}

# Starts a sandbox on a repository, with its notices in `out`.
start_on_project() {
    caller_home
    new_repository project
    mkdir project/deploy
    echo planted | tee project/.env >project/deploy/key
    sbx try --detach --name "$ID" --output out --workspace project "$@" -- sleep 600
}

# Waits until each path is a mount again.
await_mounts() {
    # shellcheck disable=SC2016 # for the inner shell
    sbx exec "$ID" sh -c 'for path; do
        until grep -q " $PWD/$path " /proc/self/mountinfo; do :; done; done' - "$@"
}

@test "after the host has replaced git's config, it is read-only again and keeps the host's change" {
    start_on_project
    git -C project remote add origin ../other
    git -C project config branch.main.remote origin
    git -C project config gc.autoDetach false
    await_mounts .git/config
    run -0 sbx exec "$ID" sh -c 'touch .git/config 2>&- || git config branch.main.remote'
    assert_lines origin
    sbx delete --force "$ID"
    assert_equal "$(git -C project config gc.autoDetach) $(git -C project remote)" 'false origin'
    assert_lacks "$(<out)" 'now comments'
}

@test "a line that got into the replaced config cannot run a program" {
    start_on_project
    # As if the workload had won the race with the new mount.
    cp project/.git/config new
    printf '%s\n' '[core]' 'fsmonitor = planted' '[user] name = a' '[core] pager = planted' \
        '[user]' "# a\\" '[alias] st = !planted' '[include]' 'path = planted' '[user]' 'name = kept' >>new
    mv new project/.git/config
    await text out 'now comments'
    run -0 git -C project config --local --list
    assert_contains "$output" user.name=kept core.bare=false
    assert_lacks "$output" planted
}

@test "a writer that holds the replaced config open ends the sandbox, and its lines do not last" {
    local writer
    start_on_project
    cp project/.git/config new
    exec {writer}>>new
    echo '[core] fsmonitor = planted' >&"$writer"
    mv new project/.git/config
    await text out 'cannot be protected'
    exec {writer}>&-
    assert_json "$(sbx result --wait "$ID")" '.exitCode == 137'
    assert_lacks "$(git -C project config --local --list)" planted
}

@test "a hidden file or the hooks stay so, however the host replaces them" {
    start_on_project --hide project/.env --hide project/deploy/key
    mv project/.env project/.env~
    echo planted >project/.env
    rm -r project/deploy project/.git/hooks
    mkdir project/deploy project/.git/hooks
    echo planted >project/deploy/key
    await_mounts .env deploy/key .git/hooks
    run -0 sbx exec "$ID" sh -c 'exec 2>&-; cat .env deploy/key; touch .git/hooks/new && echo wrote
        mv deploy moved || echo pinned'
    assert_lines pinned
    await text out '.env, which was in view'
}

@test "the policy file stays hidden when the host replaces it" {
    mkdir project
    SBX_FLAGS=(--policy "$WORK/project/policy.json")
    echo '{}' >project/policy.json
    sbx try --detach --name "$ID" --workspace project -- sleep 600
    echo '{ }' >new
    mv new project/policy.json
    await_mounts policy.json
    run -0 sbx exec "$ID" sh -c 'echo planted >policy.json; wc -c <policy.json'
    assert_lines 0
    assert_equal "$(<project/policy.json)" '{ }'
}

@test "a hidden file or folder that the host's tools would run gets no notice" {
    mkdir -p project/.vscode
    touch project/.envrc
    run -0 try --workspace project --hide project/.envrc --hide project/.vscode -- \
        sh -c 'echo >.envrc; echo ran'
    assert_lines ran
}

@test "a bind at a new place in /usr is refused with the ways out, and one of them works" {
    echo shown >tool
    run -1 try --ro "tool:/usr/bin/$ID" -- true
    assert_contains "$output" /opt root=ephemeral
    run -0 try --ro tool:/opt/tool -- cat /opt/tool
    assert_lines shown
}
