#!/usr/bin/env bats
# A run leaves no set-id file in the host's folders, and tells of the files that would run there.
# bats file_tags=own

load ../lib/harness
PROFILE=standard

setup() {
    harness_setup
    mkdir project
    cp "$ROOTFS/bin/payload" project/
    add_mount bind "$WORK/project" /mnt rbind
    add_capabilities CAP_FSETID CAP_SETFCAP
}

setid_files() {
    find project -type f -perm /6000 -printf '%P\n'
}

in_workspace() {
    run -0 --separate-stderr sbx try --name "$ID" --workspace project -- sh -ec "$1"
}

# bats test_tags=smoke
@test "under try, a file in the workspace never has the bit, however it is asked for" {
    in_workspace './payload setid .'
    assert_lines {chmod,fchmod,nofollow,open,open,creat,unnamed}\ 755 'mknod EPERM'
    assert_equal "$(setid_files)" ''
    assert_contains "$stderr" '/chmod did not get its set-id bit' '/creat did not'
    assert_json "$(sbx result "$ID")" 'any(.violations[]; .key == "privileges")'
}

@test "under try, a folder and a file in /tmp keep it, with no notice" {
    in_workspace 'mkdir shared; chmod 2775 shared; cp payload /tmp; chmod 4711 /tmp/payload
        stat -c %a shared /tmp/payload; chmod 4755 missing 2>&1 | grep -c "No such"'
    assert_lines 2775 4711 1
    assert_lacks "$stderr" set-id
}

# bats test_tags=root
@test "under try, the call has the caller's rights and no more" {
    chown 1000:1000 project
    install -m 700 /dev/null project/roots
    mkdir -m 700 project/closed
    install -m 600 -o 1000 /dev/null project/closed/own
    in_workspace './payload setid /tmp >/dev/null; stat -c %u /tmp/creat
        for file in roots closed/own /usr/bin/true; do
            perl -e "chmod 04777, q($file) or print qq(\$!\n)"
        done'
    assert_lines 1000 'Operation not permitted' 'Permission denied' 'Read-only file system'
    assert_equal "$(stat -c %a project/roots project/closed/own)" $'700\n600'
}

@test "under try, a set-id file of the host's keeps its bit until it is written" {
    install -m 4755 project/payload project/kept
    install -m 4755 project/payload project/written
    in_workspace 'echo >>written; stat -c %a kept written'
    assert_lines 4755 755
}

@test "under try, the same holds in an exec, in what it leaves running, and at level minimal" {
    mkfifo project/go project/done
    PROFILE=minimal sbx try --detach --name "$ID" --workspace project -- sleep 600
    PROFILE=
    run -0 --separate-stderr sbx exec "$ID" sh -c 'chmod 4700 payload; stat -c %a payload
        (read -r _ <go; chmod 2750 payload; echo $? >done) </dev/null >/dev/null 2>&1 &'
    assert_lines 700
    assert_contains "$stderr" 'payload did not get its set-id bit'
    echo >project/go
    assert_equal "$(<project/done) $(stat -c %a project/payload)" '0 750'
}

@test "under an engine, what the run left loses the bit at the end, and older files keep theirs" {
    install -m 4755 project/payload project/older
    echo >file
    add_mount bind "$WORK/file" /file bind
    workload_sh 'payload setid /mnt; chmod 2755 /file; cp /bin/payload /in-image; chmod 4755 /in-image'
    run -0 --separate-stderr sbx_run
    assert_lines {chmod,fchmod,nofollow,open}\ 4755 "${lines[4]}" {creat,unnamed}\ 4755 'mknod EPERM'
    assert_equal "$(setid_files) $(stat -c %a file "$ROOTFS/in-image" | xargs)" 'older 755 4755'
    assert_contains "$stderr" '/mnt/chmod has lost its set-id bit' '/file has lost'
}

@test "under an engine, neither depth, an exec nor a kill hides one" {
    local deep
    # The measurement of disk would end the sandbox at this depth.
    SBX_FLAGS=(--set disk=none)
    deep=$(printf 'folder/%.0s' {1..300})
    mkdir -p "project/$deep"
    start_idle
    sbx exec "$ID" sh -ec "cd /mnt/$deep; mkdir -p $deep; cd -P $deep; >x; chmod 4755 x"
    assert_equal "$(setid_files)" "$deep${deep}x"
    sbx delete --force "$ID"
    assert_equal "$(setid_files)" ''
}

# bats test_tags=root
@test "under an engine, a rewritten set-id file loses the bit, and a file capability goes" {
    install -m 4755 project/payload project/older
    workload_sh 'echo >>/mnt/older; stat -c %a /mnt/older'
    run -0 --separate-stderr sbx_run
    assert_lines 4755
    assert_equal "$(setid_files)" ''

    cp "$(command -v setcap)" project/
    add_mount bind /usr /usr rbind ro
    add_mount bind /lib /lib rbind ro
    [[ ! -e /lib64 ]] || add_mount bind /lib64 /lib64 rbind ro
    workload /mnt/setcap cap_setuid=ep /mnt/payload
    run -0 sbx_run
    assert_contains "$output" '/mnt/payload has lost'
    assert_equal "$(getcap project/payload)" ''
}

@test "under an engine, privileges=engine keeps the bit" {
    SBX_FLAGS=(--set privileges=engine)
    workload chmod 4755 /mnt/payload
    run -0 sbx_run
    assert_equal "$(setid_files)" payload
}

@test "a new or changed file that the host's tools would run gets one notice" {
    mkdir -p project/{.vscode,app,prepared,old/a/b/c/d}
    touch project/{.mcp.json,.vscode/tasks.json,.vscode/launch.json,prepared/workspace.xml}
    in_workspace 'echo >>.vscode/tasks.json; ln -s payload old/a/b/c/d/.envrc; mv prepared .idea
        git init -q app/nested; echo >main.c; mkdir "$(printf "a\nb")"; cd a?b; touch .envrc'
    assert_equal "$(grep -c unasked <<<"$stderr")" 1
    assert_contains "$stderr" /.vscode/tasks.json /d/.envrc /.idea /app/nested/.git/config \
        'a\x0ab/.envrc'
    assert_lacks "$stderr" .mcp.json launch.json main.c
}

@test "a commit gets none, and an exec gets its own" {
    git init -q project
    in_workspace 'git add .; git -c user.name=a -c user.email=a@b.test commit -qm first; echo ran'
    assert_lines ran
    assert_lacks "$stderr" unasked
    sbx try --detach --name "$ID" --workspace project -- sleep 600
    run -0 sbx exec "$ID" touch .envrc
    assert_contains "$output" unasked /.envrc
}

@test "a file that would send the host's git to another config is removed" {
    git init -q project
    git -C project -c user.name=a -c user.email=a@b.test commit -qm first --allow-empty
    in_workspace 'git worktree add -q linked; echo ../elsewhere >.git/commondir'
    assert_contains "$stderr" '/.git/commondir (removed)'
    [[ ! -e project/.git/commondir && -e project/.git/worktrees/linked/commondir ]]
}

@test "in a large tree, a deep file gets its notice, whether it is new or rewritten in place" {
    local deep=m/n/o/p/q/r/s/t
    # Away from the state folder, whose files would count as a sign of writing.
    ((EUID != 0)) || host_mount -t tmpfs tmpfs project
    mkdir -p project/{a..z}/{a..z}/{a..d} "project/$deep"
    echo old >"project/$deep/.envrc"
    in_workspace "ln -s x $deep/.mcp.json"
    assert_contains "$stderr" "$deep/.mcp.json"
    in_workspace "echo x 1<>$deep/.envrc"
    assert_contains "$stderr" "$deep/.envrc"
    assert_lacks "$stderr" .mcp.json
}

@test "under try, a set-id file that is rewritten through a shared mapping loses its bit" {
    mkdir -p project/node_modules/tool
    install -m 4755 project/payload project/node_modules/tool/mapped
    install -m 4755 project/payload project/kept
    in_workspace 'python3 -Sc "import mmap, os
mmap.mmap(os.open(\"node_modules/tool/mapped\", os.O_RDWR), 0)[0] = 0"'
    assert_equal "$(setid_files)" kept
    assert_contains "$stderr" '/mapped has changed'
}
