#!/usr/bin/env bats
# `try --workspace`: the tools that remember its path, and git.

load try

setup() {
    harness_setup
    caller_home
}

# Every way to get at the paths that it is given, and then a commit. Prints what succeeded.
TAMPER='for path; do
        if [ -d $path ]; then touch $path/planted; else echo >>$path; fi 2>&- && echo "wrote $path"
        while [ $path != . ] && [ $path != .. ] && [ -w ${path%/*} ]; do
            mv $path $path.moved 2>&- && echo "moved $path"
            path=$(dirname $path)
        done
    done 2>/dev/null
    echo more >>file && git commit -qam inside && echo committed'

@test "it is at its real path, and /workspace leads to it" {
    mkdir project
    ln -s project link
    run -0 try --workspace link -- sh -c 'pwd; echo text >/workspace/file; realpath /workspace'
    assert_lines "$WORK/project" "$WORK/project"
    assert_equal "$(<project/file)" text
    mkdir "$BATS_TEST_TMPDIR/a project"
    run -0 try --workspace "$BATS_TEST_TMPDIR/a project" -- sh -c 'touch file /tmp/own; pwd'
    assert_lines "$BATS_TEST_TMPDIR/a project"
    [[ -e "$BATS_TEST_TMPDIR/a project/file" ]]
}

@test "a virtual environment works on both sides, wherever it was made" {
    local use='. $0/bin/activate; python -c "import sys; print(sys.prefix)"'
    mkdir project
    /usr/bin/python3 -m venv --without-pip project/.venv
    run -0 try --workspace project -- sh -c "python3 -m venv --without-pip inner; $use" .venv
    assert_lines "$WORK/project/.venv"
    run -0 sh -c "$use" project/inner
    assert_lines "$WORK/project/inner"
}

@test "a virtual environment whose Python is out of sight gets the flag that shows it" {
    mkdir -p project "$HOME/.pyenv/versions/3/bin"
    cp /usr/bin/python3 "$HOME/.pyenv/versions/3/bin/python3"
    "$HOME/.pyenv/versions/3/bin/python3" -m venv --without-pip project/.venv
    run -0 try --workspace project -- true
    assert_contains "$output" .venv "--ro $HOME/.pyenv/versions/3"
    run -0 try --workspace project --ro "$HOME/.pyenv/versions/3" -- \
        sh -c '. .venv/bin/activate; python -c "import sys; print(sys.prefix)"'
    assert_lines "$WORK/project/.venv"
}

@test "commits carry the caller's name and address, and no other git setting comes along" {
    new_repository project
    run -0 try --workspace project -- sh -c 'git commit -q --allow-empty -m inside
        git config --list --show-scope | grep -v ^local'
    assert_lines $'system\tuser.name=Test "Caller" é' $'system\tuser.email=caller@example.com'
    assert_equal "$(git -C project log -1 --format='%s %an %ce')" 'inside Test "Caller" é caller@example.com'
    run -0 try --rootfs "$ROOTFS" --workspace project -- env
    assert_contains "$output" GIT_CONFIG_COUNT=2 =caller@example.com
    assert_lacks "$output" planted
}

@test "the identity is the one that the host's git would use there" {
    local config
    new_repository work/project
    printf '[user]\nemail = work@example.com\n' >"$HOME/work.inc"
    for config in '[User] Name = A  B ; note' $'[user]\r\n\tname = " A\\tB#" C\\\nD\r' \
        $'[user]\nname = A\n[user "other"]\nname = B\n[include]\npath = work.inc' \
        $'[includeIf "gitdir:work/"]\npath = ~/work.inc' \
        $'[includeIf "gitdir:~/elsewhere/"]\npath = work.inc' \
        $'[includeIf "gitdir/i:/RUN/**/project/.git"]\npath = work.inc'; do
        printf '[user]\nname = First\nemail = first@example.com\n%s\n' "$config" >"$HOME/.gitconfig"
        run -0 try --workspace work/project -- sh -c 'git config user.name; git config user.email'
        assert_lines "$(git -C work/project config user.name)" "$(git -C work/project config user.email)"
    done
    git -C work/project config user.name Local
    GIT_AUTHOR_EMAIL=variable@example.com run -0 try --workspace work/project -- git var GIT_AUTHOR_IDENT
    assert_contains "$output" 'Local <variable@example.com>'
}

@test "hooks and config are read-only and stay in place, and git's daily work goes on" {
    new_repository project
    rm -r project/.git/hooks
    mkdir -p project/tools/hooks
    touch project/shared.inc project/tools/script
    ln -s ../script project/tools/hooks/pre-push
    git -C project config core.hooksPath tools/hooks
    git -C project config include.path ../shared.inc
    git -C project config extensions.worktreeConfig true
    run -0 try --workspace project -- sh -c "$TAMPER"'
        set -e; git switch -qc topic; echo topic >file; git stash -q; git stash pop -q
        git commit -qam topic; git tag v1; git switch -q main; git merge -q topic; git gc -q' \
        - .git/{hooks,config,config.worktree} tools/{hooks,script} ./shared.inc
    assert_lines committed
    assert_equal "$(git -C project log --format=%s)" $'topic\ninside\nfirst'
    git -C project fsck
}

@test "--rw on the config itself lets the sandbox write it" {
    new_repository project
    run -0 try --workspace project --rw project/.git/hooks -- touch .git/hooks/pre-commit
    [[ -e project/.git/hooks/pre-commit ]]
    run -0 try --workspace project --rw project/.git/config -- \
        sh -c 'git remote add origin ../other && ! touch .git/hooks/pre-push'
    assert_equal "$(git -C project remote)" origin
}

@test "a linked worktree commits to its repository, whose hooks and other worktrees are read-only" {
    local git=$WORK/project/.git
    new_repository project
    git -C project worktree add -q ../feature
    git -C project worktree add -q ../other
    run -0 try --workspace feature -- sh -c "$TAMPER; git worktree prune 2>&-; ls ../project" \
        - ./.git "$git"/{hooks,config,worktrees/other,worktrees/feature/{commondir,gitdir}}
    assert_lines committed
    assert_equal "$(git -C project log -1 --format=%s feature)" inside
    git -C other status
}

@test "a draft of a linked worktree commits, and leaves its repository alone until apply" {
    new_repository project
    git -C project worktree add -q ../feature
    run -0 try --workspace feature --draft --name "$ID" -- sh -c "$TAMPER"
    assert_lines committed
    assert_equal "$(git -C project log --all --format=%s)" first
    sbx apply "$ID"
    assert_equal "$(git -C project log -1 --format=%s "agentsbx/$ID")" inside
}

# bats test_tags=root
@test "in a user's home, the rest of the home is theirs to write, and sudo's caller is the author" {
    host_mount -t tmpfs -o mode=755 tmpfs /home
    echo 'someone:x:4321:4321::/home/someone:/bin/sh' >>/etc/passwd
    mkdir -p /home/someone/.local/share/tool
    new_repository /home/someone/src/project
    git config --file /home/someone/.gitconfig user.name Someone
    chown -R 4321:4321 /home/someone
    SUDO_USER=someone run -0 try --workspace /home/someone/src/project \
        --ro /home/someone/.local/share/tool -- sh -ec '
        mkdir ~/.cache ~/.local/state ~/src/other; id -un; git config user.name'
    assert_lines someone Someone
    [[ ! -e /home/someone/.cache && ! -e /home/someone/src/other ]]
}

@test "a worktree inside the workspace works too" {
    new_repository project
    git -C project worktree add -q trees/feature
    run -0 try --workspace project --cwd trees/feature -- sh -c "$TAMPER" - ./.git \
        "$WORK/project/.git/worktrees/feature/commondir"
    assert_lines committed
}

@test "submodules are protected at any depth, from above and as the workspace" {
    local modules=$WORK/project/.git/modules
    new_repository inner
    new_repository library
    new_repository project
    git -C library submodule add -q "$WORK/inner" inner
    git -C library commit -qm inner
    git -C project submodule add -q "$WORK/library" vendor/library
    git -C project submodule update -q --init --recursive
    new_repository project/embedded
    git -C project submodule add -q ./embedded embedded
    run -0 try --workspace project --cwd vendor/library -- sh -c "$TAMPER" - ./.git inner/.git \
        "$modules"/vendor/library/{,modules/inner/}{config,hooks} "$WORK"/project/embedded/.git/{config,hooks}
    assert_lines committed
    run -0 try --workspace project/vendor/library -- sh -c "$TAMPER" - ./.git \
        "$modules"/vendor/library/{,modules/inner/}{config,hooks}
    assert_lines committed
    assert_equal "$(git -C project/vendor/library log -2 --format=%s)" $'inside\ninside'
}

@test "a .git that an earlier sandbox could have written opens no other folder" {
    local look=(try --workspace project -- sh -c "echo ran; ls $WORK/private/.git 2>&-; :")
    new_repository private
    git -C private worktree add -q ../elsewhere
    mkdir -p project/fake
    echo "gitdir: $WORK/private/.git" >project/.git
    run -0 "${look[@]}"
    assert_lines ran
    echo "gitdir: $WORK/private/.git/worktrees/elsewhere" >project/.git
    run -0 "${look[@]}"
    assert_lines ran
    echo 'gitdir: fake' >project/.git
    echo "$WORK/private/.git" >project/fake/commondir
    echo "$WORK/project/.git" >project/fake/gitdir
    touch project/fake/HEAD
    run -0 "${look[@]}"
    assert_lines ran
    ln -sf ../private/.git project/.git
    run -0 "${look[@]}"
    assert_lines ran
    rm project/.git
    mkdir -p project/.git/modules
    touch project/.git/HEAD
    mkfifo project/.git/config project/.gitmodules
    ln -s .. project/.git/modules/circle
    run -0 "${look[@]}"
    assert_lines ran
}

# bats test_tags=root
@test "under strict, a workspace of root's can be written and git trusts it" {
    PROFILE=strict
    new_repository project
    git -C project worktree add -q ../feature
    run -0 try --workspace project -- sh -c "id -u; touch new; $TAMPER" - .git/{hooks,config}
    assert_lines 65534 committed
    assert_equal "$(find project ! -user 0 -o ! -group 0)" ''
    run -0 try --workspace feature -- sh -c "$TAMPER" - ./.git
    assert_lines committed
    run -0 try --workspace project --draft --name "$ID" -- sh -c "touch drafted; $TAMPER"
    assert_lines committed
    sbx apply "$ID"
    assert_equal "$(stat -c %u project/drafted)" 0
}

@test "tar unpacks another user's archive, as it does outside" {
    mkdir project
    echo text >file
    tar -cf project/archive.tar --owner 4321 --group 4321 file
    run -0 try --workspace project -- sh -c 'tar -xf archive.tar && cat file'
    assert_lines text
    run -0 try --workspace project --user root -- sh -c 'tar -xf archive.tar && cat file'
    assert_lines text
}
