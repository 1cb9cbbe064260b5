#!/usr/bin/env bats
# `try`: a command with no bundle.

load try

@test "it runs the host's programs" {
    run -0 try -- python3 -c 'print(6*7)'
    assert_lines 42
    assert_nothing_left
}

# bats test_tags=smoke
@test "input, outputs, arguments and the exit code pass through" {
    run -5 --separate-stderr sbx try -- sh -c 'cat; printf "[%s]" "$@" >&2; exit 5' - '' $'\xff' <<<in
    assert_equal "$output ${stderr##*$'\n'}" $'in [][\xff]'
}

# bats test_tags=root
@test "its root is read-only, its scratch space private and its environment clean" {
    run -0 env HOST_TOKEN=value "$AGENTSBX" try -- sh -c 'echo ${HOST_TOKEN-unset}
        for folder in / /usr /etc /tmp /var/tmp "$HOME"; do
            touch "$folder/$0" 2>/dev/null && echo writable || echo no
        done' "$ID"
    assert_lines unset no no no writable writable writable
    [[ ! -e /tmp/$ID && ! -e /var/tmp/$ID && ! -e $HOME/$ID ]]
}

# bats test_tags=root
@test "it sees none of the host's homes, secrets, sockets, processes or network" {
    echo secret >/etc/private-to-the-host
    background listener datagrams /run/host.sock
    background payload greet 127.0.0.1 8000 outside >server
    await file /run/host.sock
    await text server ready
    run -0 sbx try -- bash -c 'find /home /root /run /var/log -mindepth 1 2>/dev/null
        cat /etc/shadow /etc/private-to-the-host 2>/dev/null
        cat /proc/[0-9]*/comm | grep -e listener -e bats
        (cat </dev/tcp/127.0.0.1/8000) 2>/dev/null; echo nothing'
    assert_lines nothing
}

# bats test_tags=root
@test "what the host mounts later stays out" {
    sbx try --detach --name "$ID" -- sleep 1000
    host_mount -t tmpfs tmpfs /usr/src
    run -1 sbx exec "$ID" touch /usr/src/planted
    assert_contains "$output" 'Read-only file system'
}

# bats test_tags=root
@test "--workspace is the working folder, and what is written there belongs to its owner" {
    mkdir project
    echo input >project/input
    chown -R 1234:2345 project
    run -0 sbx try --workspace project -- sh -c 'pwd; cp input output'
    assert_lines "$PWD/project"
    assert_equal "$(stat -c %u:%g project/output) $(<project/output)" '1234:2345 input'
}

@test "--rootfs is the root, and is left as it was" {
    local before
    before=$(find "$ROOTFS")
    run -0 try --rootfs "$ROOTFS" -- sh -c 'payload fds; touch /tmp/file; ! touch /file 2>/dev/null'
    assert_lines '0 1 2'
    assert_equal "$(find "$ROOTFS")" "$before"
}

@test "the policy's keys apply" {
    run -124 sbx --set timeout=200ms try -- sleep 600
    assert_contains "$output" timeout
    run -123 --separate-stderr sbx --set output=4 --set output-tail=2 try -- seq 9
    assert_lines 1 2 '[agentsbx: 12 bytes dropped]' 9
}

@test "on a terminal, the command gets one" {
    sbx_command
    run -0 terminal expect=asking send=$'hello\n' -- \
        "${SBX[@]}" try -- sh -c 'stty size; echo asking; read line; echo "got $line"'
    assert_contains "$output" '24 80' 'got hello'
}

@test "-e sets a variable or passes on the caller's, and wins over the files" {
    printf '\xef\xbb\xbfA=file\r\n\n  # note\n\tB="as it is" # too \nPASSED\nUNSET\nC=1\nC=' >first
    echo 'D=second=file' >second
    PASSED=caller OTHER=$'two\nlines\xff' run -0 try -e A=flag --env-file first --env-file second \
        -e OTHER -e MISSING -- sh -c \
        'printf "[%s]" "$A" "$B" "$PASSED" "${UNSET-no}" "${C-no}" "$D" "$OTHER" "${MISSING-no}"'
    assert_contains "${lines[0]}" warning 'quotes are part of the value of B'
    assert_equal "${output#*$'\n'}" $'[flag]["as it is" # too ][caller][no][][second=file][two\nlines\xff][no]'
}

@test "a bad line of an env file is named, but never shown" {
    local line
    for line in 'export A=private' 'A B=private' =private $'A=private\xff' $'# note\rB=private'; do
        printf 'GOOD=1\n%s\n' "$line" >vars
        run try --env-file vars -- true
        assert_error 'vars, line 2'
        assert_lacks "$output" private
    done
    printf 'A\0=\0' >vars
    run try --env-file vars -- true
    assert_error vars UTF-16
    run try --env-file . -- true
    assert_error --env-file 'is a directory'
    run try --env-file /dev/zero -- true
    assert_error --env-file /dev/zero
}

@test "the caller's AGENTSBX_ variables are requests" {
    AGENTSBX_TIMEOUT=200ms run -124 try -- sleep 600
    assert_contains "$output" timeout=200ms
    AGENTSBX_TIMEOUT=1ms run -0 try -e AGENTSBX_TIMEOUT=1m -- sh -c 'sleep 0.1; env | grep -c AGENTSBX; :'
    assert_lines 0
    AGENTSBX_ROOT=ephemeral run -0 try --rootfs "$ROOTFS" -- touch /file
    [[ ! -e $ROOTFS/file ]]
    AGENTSBX_NETWORK=engine run try -- true
    assert_error AGENTSBX_NETWORK
}

@test "--cwd is absolute, or relative to where the command would start" {
    mkdir -p project/src
    run -0 try --cwd /usr/share -- pwd
    assert_lines /usr/share
    run -0 try --workspace project --cwd src -- pwd
    assert_lines "$WORK/project/src"
    run -0 try --rootfs "$ROOTFS" --workspace project --cwd src -- pwd
    assert_lines /workspace/src
}

@test "--user takes the names of the sandbox's own root, or numbers" {
    run -0 try --user daemon -- sh -c 'id -un; id -gn; echo $USER; touch ~/file'
    assert_lines daemon daemon daemon
    run -0 try --user 4321:daemon -- sh -c 'id -u; id -gn'
    assert_lines 4321 daemon
    run -0 try -u root -- sh -c 'id -u; echo ~'
    assert_lines 0 /root
    cp -R "$ROOTFS" image
    echo 'app:x:700:701::/home/app:/bin/sh' >>image/etc/passwd
    run -0 try --rootfs image --user app -- sh -c 'id -u; id -g'
    assert_lines 700 701
    run try --user app -- true
    assert_error --user 'no user "app"'
    run try --user root:no-such-group -- true
    assert_error --user no-such-group
    run try --user 4294967295 -- true
    assert_error --user 4294967295
}

# bats test_tags=root
@test "--user NAME has the user's other groups, unless it names one" {
    echo 'tested:x:4400:daemon' >>/etc/group
    run -0 try --user daemon -- id -Gn
    assert_lines 'daemon tested'
    run -0 try --user daemon:daemon -- id -Gn
    assert_lines daemon
}

@test "--ro and --rw show files and folders, at their own path or another, in any order" {
    mkdir -p data/inner 'out:put'
    echo shown >data/file
    ln -s data link
    run -0 try --rw data/inner --ro data --ro link --ro data/file:/etc/given --rw out:put \
        --rw out:put:/out -e HOME=/out -- sh -ec '
        cd "$0"; cat data/file link/file /etc/given
        touch data/inner/new out:put/one ~/two
        for path in data/new data/file /etc/given; do touch $path 2>&1 | grep -c Read-only; done' "$WORK"
    assert_lines shown shown shown 1 1 1
    [[ -e data/inner/new && -e out:put/one && -e out:put/two ]]
}

# bats test_tags=root
@test "--ro reaches the mounts below it" {
    mkdir -p data/mounted
    host_mount -t tmpfs tmpfs "$WORK/data/mounted"
    echo shown >data/mounted/file
    run -1 try --ro data:/data -- sh -c 'cat /data/mounted/file; touch /data/mounted/file'
    assert_contains "$output" shown Read-only
}

@test "--hide empties a path wherever it shows, and no renaming uncovers it" {
    mkdir -p project/{keys,config}
    echo planted | tee project/{.env,keys/id,config/token} >/dev/null
    echo shown >project/file
    run -0 try --workspace project --ro project:/again --hide project/.env --hide project/keys \
        --hide project/config/token --hide /etc/services -- sh -c '
        mv config moved; mv keys other; rm -f .env; echo changed >.env
        cat file /again/file /etc/services; grep -rs planted . /again; :'
    assert_contains "$output" $'shown\nshown'
    assert_lacks "$output" planted tcp
    assert_equal "$(cat project/{.env,keys/id,config/token})" $'planted\nplanted\nplanted'
}

@test "a hidden file is no change in a draft" {
    mkdir project
    echo planted >project/.env
    run -0 try --workspace project --draft --name "$ID" --hide project/.env -- sh -c 'cat .env; touch new'
    assert_equal "$output" ''
    assert_equal "$(sbx diff "$ID")" 'A new'
}

@test "/dev/shm is as large as the limits allow" {
    run -0 try -- sh -c 'head -c 100M /dev/zero >/dev/shm/file; stat -c %s /dev/shm/file'
    assert_lines 104857600
    SBX_FLAGS=(--set disk=32m)
    run -0 try -- df --output=size -BM /dev/shm
    assert_contains "$output" 32M
}

@test "a missing program gives 127, and one that cannot be executed 126" {
    mkdir project
    echo 'echo text' >project/plain
    printf '#!/no/such/interpreter\n' >project/orphan
    printf '\0\0\0\0' >project/garbage
    chmod +x project/{orphan,garbage}
    run -127 try -- no-such-program
    run -127 try --detach -- /no/such/program
    run -127 try --workspace project -- ./orphan
    run -126 try --workspace project -- ./plain
    run -126 try --workspace project -- ./garbage
    run -126 try -- /usr
    run -1 try --workspace missing -- true
    assert_nothing_left
}

@test "a mistake gets one line that names it, and leaves nothing" {
    run sbx try
    assert_error try
    run -127 sbx try -- no-such-program
    assert_error no-such-program 'not found'
    run sbx try --workspace missing -- true
    assert_error --workspace missing
    run sbx try --rootfs "$BUNDLE/config.json" -- true
    assert_error --rootfs config.json
    run sbx try --workspace . --workspace "$BUNDLE" -- true
    assert_error --workspace twice
    run sbx try -u root --user daemon -- true
    assert_error --user twice
    run sbx try --ro "$BUNDLE:/x" --rw "$ROOTFS:/x/" -- true
    assert_error /x twice
    run sbx try --ro "$BUNDLE:/x:ro" -- true
    assert_error --ro PATH:/DEST
    run sbx try --rw "$BUNDLE:/" -- true
    assert_error --rw root
    run sbx try --hide missing -- true
    assert_error --hide missing
    run sbx try -e =value -- true
    assert_error --env name
    run sbx --set timeout=soon try -- true
    assert_error timeout soon
    assert_nothing_left
}
