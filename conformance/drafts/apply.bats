# bats file_tags=own
# What `apply` carries to the host, and what it never does.
load drafts

EDITS='echo more >>changed; rm removed; mv kept "docs/né w"; chmod 751 src/one
    printf "\000\377\001" >binary; printf text >"two
lines"; : >"$(printf "latin\351")"; ln -s src/one link; ln -s ../changed docs/up
    mv src/deep moved; echo file >src/deep; mkdir -p empty locked/in; echo secret >locked/in/file
    chmod 400 locked/in/file; chmod 500 locked/in locked; rm docs/three; mkdir docs/three'

# The same edits, made directly in a copy.
expected_tree() {
    cp -a "$PROJECT" "$WORK/copy"
    (cd "$WORK/copy" && umask 022 && sh -ec "$EDITS")
    give_to_owner "$WORK/copy"
    describe "$WORK/copy"
    chmod -R u+w "$WORK/copy"
}

# bats test_tags=vm
@test "apply carries files, deletions, renames, modes, links and odd names, as the folder's owner" {
    for place in "$BATS_TEST_TMPDIR/beside-the-data" "$WORK/on-another-mount"; do
        use_project "$place"
        expected=$(expected_tree)
        drafted "$EDITS"
        run -0 sbx apply "$ID"
        assert_contains "$output" 'C changed' 'D removed' 'A two\x0alines'
        assert_equal "$(describe)" "$expected"
        assert_equal "$(sbx drafts --quiet)" ''
        chmod -R u+w "$PROJECT"
        rm -r "$WORK/copy"
    done
}

@test "a file that nobody may read is carried, and a sparse one stays sparse" {
    drafted 'echo secret >closed; chmod 0 closed; truncate -s 100G sparse'
    sbx apply "$ID"
    assert_equal "$(stat -c '%a %s' "$PROJECT/closed")" '0 7'
    assert_equal "$(stat -c '%b %s' "$PROJECT/sparse")" '0 107374182400'
}

@test "named paths are applied alone, with the folders that they need" {
    drafted 'mkdir -p new/in; echo a >new/in/a; echo b >new/b; rm -r src; echo more >>changed'
    run -0 sbx apply "$ID" ./new/in/ "$PROJECT/src/one"
    assert_lines 'A new' 'A new/in' 'A new/in/a' 'D src/one'
    run -0 sbx diff "$ID"
    assert_lines 'C changed' 'A new/b' 'D src' 'D src/deep' 'D src/deep/two'
    sbx apply "$ID" changed new src
    assert_equal "$(sbx drafts --quiet)" ''
}

@test "a running sandbox's draft can be applied again and again" {
    start_drafted
    inside 'echo one >>changed; mkdir new; touch new/a new/b'
    sbx apply "$ID"
    assert_equal "$(sbx diff "$ID")" ''
    inside 'echo two >>changed; rm new/a'
    run -0 sbx apply "$ID"
    assert_lines 'C changed' 'D new/a'
    assert_equal "$(<"$PROJECT/changed")" $'changed\none\ntwo'
    assert_equal "$(sbx drafts --quiet)" "$ID"
    sbx delete --force "$ID"
    assert_equal "$(sbx drafts --quiet)" ''
}

@test "nothing is applied if the host has changed, made or deleted the same file" {
    start_drafted
    inside 'echo draft >>changed; rm removed; echo draft >new; echo draft >>src/one; rm -r docs
        echo fine >other'
    touch -r "$PROJECT/changed" stamp
    echo CHANGED >"$PROJECT/changed"
    touch -r stamp "$PROJECT/changed"
    echo host | tee -a "$PROJECT"/{removed,new,docs/late,kept} >/dev/null
    rm "$PROJECT/src/one"
    give_to_owner "$PROJECT"/{new,docs/late}
    before=$(describe)
    run sbx apply "$ID"
    assert_error 'nothing was applied' changed docs/late new removed 'and 1 more' --force
    run sbx apply "$ID" src
    assert_error src/one
    assert_equal "$(describe)" "$before"
    assert_equal "$(inside 'cat changed')" $'changed\ndraft'
    sbx apply "$ID" other
    sbx apply --force "$ID"
    assert_equal "$(cat "$PROJECT"/{new,kept})" $'draft\nkept\nhost'
}

@test "the host's edits to other files are no conflict, and stay" {
    drafted 'mv kept renamed; echo edited >>renamed; echo more >>src/one'
    echo host | tee -a "$PROJECT"/{changed,src/added,added} >/dev/null
    run -0 sbx apply "$ID"
    assert_lines 'D kept' 'A renamed' 'C src/one'
    assert_equal "$(<"$PROJECT/changed")" $'changed\nhost'
}

@test "no planted link, hook, git setting, set-id bit or pipe reaches the host" {
    make_repository
    mkdir outside
    ln -s "$WORK/outside" "$PROJECT/exit"
    give_to_owner "$PROJECT" outside
    git_before=$(describe "$PROJECT/.git")
    drafted 'mkdir -p .git/hooks .vscode sub/.git/hooks bare/refs; echo run >.git/hooks/pre-commit
        git config core.fsmonitor run; touch .envrc .vscode/tasks.json sub/.git/config bare/HEAD
        ln -s /etc/passwd absolute; ln -s ../.. src/above; ln -s . here; ln -s here/.. chain
        ln -s .git/hooks hooks; ln -s docs .config; mkfifo pipe; ln -sf /etc/passwd kept
        rm exit; mkdir exit; echo through >exit/file; echo ran >ran'
    run -0 sbx apply "$ID"
    assert_contains "$output" '.envrc is held back' 'absolute is held back'
    assert_equal "$(cat "$PROJECT"/{ran,kept})" $'ran\nkept'
    for path in .envrc .vscode sub/.git bare/HEAD absolute src/above chain hooks .config pipe; do
        [[ ! -e $PROJECT/$path && ! -L $PROJECT/$path ]] || fail "$path reached the host"
    done
    assert_equal "$(ls -A outside)" ''
    assert_equal "$(describe "$PROJECT/.git")" "$git_before"

    sbx apply "$ID" .
    [[ ! -e $PROJECT/.envrc ]]
    run sbx apply "$ID" .git/hooks/pre-commit
    assert_error 'no change'
    sbx apply "$ID" .vscode absolute
    [[ -f $PROJECT/.vscode/tasks.json && -L $PROJECT/absolute ]]
}

@test "set-id bits are left off" {
    drafted 'mkdir folder; cp changed program; chmod 6755 program folder; [ -u program ]'
    sbx apply "$ID"
    assert_equal "$(stat -c %a "$PROJECT"/{program,folder})" $'755\n755'
}

@test "a deleted .git is not deleted on the host" {
    make_repository
    drafted 'rm -rf ./* .git'
    sbx apply "$ID"
    assert_equal "$(ls -A "$PROJECT")" .git
    assert_equal "$(in_project log --format=%s)" first
}

@test "commits arrive on branches of their own, and the host's branch and index stay" {
    make_repository
    mkdir -p "$PROJECT/.git/hooks"
    printf '#!/bin/sh\ntouch /run/test/hook-ran\n' >"$PROJECT/.git/hooks/reference-transaction"
    chmod +x "$PROJECT/.git/hooks/reference-transaction"
    index=$(cksum <"$PROJECT/.git/index")
    start_drafted
    inside 'rm .git/hooks/*; git checkout -qb side/x; git commit -q --allow-empty -m aside
        git checkout -q main; echo new >new; git add new; git commit -qm second; git gc -q'
    run -0 sbx apply "$ID"
    assert_contains "$output" "branch agentsbx/$ID"
    assert_equal "$(in_project log --format=%s "agentsbx/$ID")" $'second\nfirst'
    assert_equal "$(in_project log --format=%s "agentsbx/$ID-side-x")" $'aside\nfirst'
    assert_equal "$(in_project log --format=%s)" first
    assert_equal "$(cksum <"$PROJECT/.git/index")" "$index"
    [[ ! -e hook-ran ]]

    inside 'git commit -q --allow-empty -m third'
    sbx apply "$ID"
    inside 'git commit -q --amend --allow-empty -m amended'
    sbx apply "$ID"
    assert_equal "$(in_project log -1 --format=%s "agentsbx/$ID")" third
    assert_equal "$(in_project log -1 --format=%s "agentsbx/$ID-2")" amended
    in_project fsck --no-dangling
    assert_equal "$(find "$PROJECT" ! -uid "$OWNER" ! -path '*/hooks*')" ''
}

@test "a commit that git's checks refuse stops the whole apply" {
    make_repository
    drafted 'echo new >new; blob=$(git hash-object -w new)
        tree=$(printf "100644 blob $blob\tconfig\n" | git mktree)
        tree=$(printf "040000 tree $tree\t.git\n" | git mktree)
        git update-ref HEAD "$(git commit-tree -m bad "$tree")"'
    run sbx apply "$ID"
    assert_error 'nothing was applied' hasDotgit
    [[ ! -e $PROJECT/new ]]
    assert_equal "$(in_project branch --list 'agentsbx/*')" ''
    sbx apply "$ID" .
    [[ -e $PROJECT/new ]]
}

@test "a repository made in the draft is not copied, so the draft is kept" {
    drafted 'git init -q src; echo new >src/new'
    run -0 sbx apply "$ID"
    assert_contains "$output" 'src/.git stays in the draft'
    assert_equal "$(ls -A "$PROJECT/src")" $'deep\nnew\none'
    assert_equal "$(sbx drafts --quiet)" "$ID"
}

# bats test_tags=root
@test "nothing is applied when the disk is full, or where the owner may not write" {
    mkdir small
    host_mount -t tmpfs -o size=1m tmpfs "$WORK/small"
    use_project "$WORK/small/project"
    before=$(describe)
    drafted 'echo more >>changed; rm removed; head -c 2M /dev/urandom >large; echo new >src/new'
    run sbx apply "$ID"
    assert_error 'nothing was applied' large 'no space'
    assert_equal "$(describe)" "$before"

    mount -o remount,size=8m "$WORK/small"
    chown root "$PROJECT/src"
    run sbx apply "$ID"
    assert_error 'nothing was applied' src/new 'permission denied'
    chown "$OWNER" "$PROJECT/src"
    assert_equal "$(describe)" "$before"
    sbx apply "$ID"
    [[ -s $PROJECT/large ]]
}

# kill_at CALL COUNT: `apply`, with SIGKILL for each of its processes that makes the call so often.
kill_at() {
    sbx_command
    strace -f -o /dev/null -e "inject=$1:signal=KILL:when=$2" "${SBX[@]}" apply "$ID"
}

@test "an apply whose worker is killed at any step changes nothing" {
    before=$(describe)
    expected=$(expected_tree)
    drafted "$EDITS"
    for step in sendfile:2 renameat2:1 renameat2:4 renameat2:9; do
        run ! kill_at "${step%:*}" "${step#*:}"
        # The undoing can be killed too. Then the next command on the draft takes it up.
        sbx diff "$ID" >/dev/null
        assert_equal "$(describe)" "$before"
    done
    sbx apply "$ID"
    assert_equal "$(describe)" "$expected"
    chmod -R u+w "$PROJECT"
}

@test "an apply that is killed halfway undoes itself" {
    before=$(describe)
    drafted "$EDITS"
    sbx_command
    background strace -f -o trace -e inject=renameat2:signal=STOP:when=3 \
        sh -c 'echo $$ >pid; exec "$@"' - "${SBX[@]}" apply "$ID"
    await text trace 'stopped by SIGSTOP'
    worker=$(awk '/stopped by SIGSTOP/ { print $1; exit }' trace)
    [[ $(describe) != "$before" ]]
    kill -KILL "$(<pid)"
    await exit "$(<pid)"
    # The undoing renames too, but is past its third call.
    kill -CONT "$worker"
    await exit "$worker"
    assert_equal "$(describe)" "$before"
    assert_contains "$(sbx diff "$ID")" 'C changed'
}

@test "a linked worktree's commits arrive in its repository" {
    make_repository
    in_project worktree add -q "$BATS_TEST_TMPDIR/linked" -b topic
    give_to_owner "$PROJECT" "$BATS_TEST_TMPDIR/linked"
    before=$(describe)
    PROJECT=$BATS_TEST_TMPDIR/linked drafted 'echo new >new; git add new; git commit -qm second'
    assert_equal "$(describe)" "$before"
    sbx apply "$ID"
    assert_equal "$(<"$BATS_TEST_TMPDIR/linked/new")" new
    assert_equal "$(in_project log --format=%s "agentsbx/$ID")" $'second\nfirst'
    assert_equal "$(in_project log --format=%s topic)" first
}

@test "a draft works at every level, in the caller's own folder, and beside an ephemeral root" {
    OWNER=$EUID
    give_to_owner "$PROJECT"
    for PROFILE in off strict standard; do
        # A user may have no cgroup, which strict insists on.
        [[ $PROFILE != strict ]] || SBX_FLAGS=(--set memory=none --set cpus=none --set pids=none)
        [[ $PROFILE != standard ]] || SBX_FLAGS=(--set root=ephemeral)
        drafted "echo $PROFILE >>changed; mkdir src/$PROFILE; touch /tmp/outside"
        run -0 sbx apply "$ID"
        assert_lines 'C changed' "A src/$PROFILE"
    done
    assert_equal "$(<"$PROJECT/changed")" $'changed\noff\nstrict\nstandard'
    assert_equal "$(find "$PROJECT" ! -uid "$EUID")" ''
}

@test "what is hidden or mounted in the workspace is neither read nor changed" {
    echo secret >"$PROJECT/src/.env"
    mkdir extra
    give_to_owner "$PROJECT"
    drafted '[ ! -s src/.env ]; ! rm -rf src 2>/dev/null' --hide "$PROJECT/src/.env" \
        --ro "$WORK/extra:$PROJECT/docs"
    run -0 sbx apply "$ID"
    assert_lines 'D src/deep' 'D src/deep/two' 'D src/one'
    assert_equal "$(<"$PROJECT/src/.env")" secret
}
