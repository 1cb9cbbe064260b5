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
