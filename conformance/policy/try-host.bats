#!/usr/bin/env bats
# `try` on the host's root: its programs behave as outside, and its secrets stay unseen.

load try

# Each line of host-programs is a shell command. Those whose program this host lacks are left out.
@test "the host's programs agree inside and outside" {
    local line count=0
    caller_home
    mkdir outside inside
    while IFS= read -r line; do
        [[ $line != '#'* && $(PATH=/usr/local/bin:/usr/bin:/usr/sbin type -P "${line%% *}") ]] || continue
        printf 'echo %q; (%s) 2>&1; echo "exit $?"\n' "$line" "$line"
        ((++count))
    done <"$BATS_TEST_DIRNAME/host-programs" >script
    ((count >= 30))

    local same=(TZ=Asia/Kathmandu LANG=C.UTF-8 LC_TIME=POSIX)
    (cd outside && env -i "${same[@]}" HOME="$HOME" USER="$(id -un)" \
        PATH=/usr/local/sbin:/usr/local/bin:/usr/sbin:/usr/bin:/sbin:/bin bash ../script) \
        >expected </dev/null
    unset "${!LC_@}" LANGUAGE
    export "${same[@]}"
    try --workspace inside --ro script:/script -- bash /script >got 2>notices </dev/null
    # One of the commands makes a repository, whose new config gets a notice.
    run -1 grep -v 'may run these new or changed files' notices
    diff expected got
    assert_equal "$(grep -B3 '^exit [^0]' got)" ''
}

# bats test_tags=root
@test "the host's time zone applies where the caller sets none" {
    unset TZ
    ln -sf /usr/share/zoneinfo/Pacific/Chatham /etc/localtime
    run -0 try -- sh -c 'date -d @0 +%z; realpath /etc/localtime'
    assert_lines +1245 /usr/share/zoneinfo/Pacific/Chatham
}

# bats test_tags=root
@test "settings that may hold a secret, and the homes, stay unseen" {
    local path
    host_mount -t tmpfs tmpfs /home
    for path in /etc/{pip.conf,npmrc,wgetrc,environment,profile,bash.bashrc,profile.d/proxy.sh} \
        /etc/{maven/settings.xml,apt/auth.conf,R/Renviron.site,ssl/private/key,myapp/config} \
        /etc/{perl/Net/libnet.cfg,php/8/fpm/pool.d/www.conf} /home/someone/.{netrc,ssh/id}; do
        mkdir -p "${path%/*}"
        echo '# planted-secret' >>"$path"
    done
    git config --system http.extraHeader planted-secret
    echo '# planted-marker' >>/etc/services
    HOME=/home/someone run -0 try -- sh -c 'grep -rsl planted- /etc /home /root; echo ~; ls -A ~'
    assert_lines /etc/services /home/someone
}

# bats test_tags=root
@test "a file that is private on the host is unreadable, even to the sandbox's root" {
    host_mount -t tmpfs -o mode=755 tmpfs /usr/local
    assert_private_files_unreadable
}

# bats test_tags=root
@test "a private file is unreadable on an overlay too, as in a development container" {
    mkdir lower upper work
    host_mount -t overlay -o "lowerdir=$WORK/lower,upperdir=$WORK/upper,workdir=$WORK/work" overlay \
        /usr/local
    assert_private_files_unreadable
}

assert_private_files_unreadable() {
    local root
    set -- /usr/local/{etc/token,etc/closed/open,bin/group-only} /etc/ssl/certs/key.pem \
        /etc/python3/token /etc/inputrc
    mkdir -p /usr/local/{bin,etc/closed} /etc/python3
    echo planted | tee "$@" >/dev/null
    echo public >/usr/local/etc/public
    chmod 600 /usr/local/etc/token /etc/{ssl/certs/key.pem,python3/token,inputrc}
    chmod 700 /usr/local/etc/closed
    chmod 750 /usr/local/bin/group-only
    for root in engine ephemeral; do
        SBX_FLAGS=(--set "root=$root")
        run -0 try -- sh -c 'chmod -R a+rX "$@" 2>&-; cat "$@" 2>&-
            stat -c %U /usr/local/etc/public; cat /usr/local/etc/public' - "$@"
        assert_lines root public
    done
}

# bats test_tags=root
@test "each start has the host's /etc as it is now, and nothing of the sandbox before" {
    local look=(try -- sh -c 'tail -n 1 /etc/inputrc; ls /etc/added /etc/gitconfig 2>&-; id -un')
    rm -f /etc/{gitconfig,inputrc}
    caller_home
    echo one >/etc/inputrc
    try --user daemon -- grep -q caller /etc/gitconfig
    rm "$HOME/.gitconfig"
    run -0 "${look[@]}"
    assert_lines one root
    try --ro "$BUNDLE:/etc/added" -- true
    try --cwd /etc/added -- true
    AGENTSBX_ROOT=ephemeral try -- sh -ec 'echo changed >/etc/inputrc; touch /etc/added'
    run -0 "${look[@]}"
    assert_lines one root
    echo two >/etc/inputrc
    run -0 "${look[@]}"
    assert_lines two root
    chmod 600 /etc/inputrc
    run -0 "${look[@]}"
    assert_contains "$output" 'No such file' root
}

# bats test_tags=root
@test "under root=ephemeral /usr and /etc are writable, and the host's stay as they are" {
    SBX_FLAGS=(--set root=ephemeral)
    run -0 try -- sh -ec 'echo "echo new" >/usr/bin/$0; chmod +x /usr/bin/$0; $0
        rm /usr/bin/env; echo >>/etc/services' "$ID"
    assert_lines new
    [[ ! -e /usr/bin/$ID && -e /usr/bin/env ]]
}

# bats test_tags=rootless
@test "a user's own private file in /usr/local/etc is hidden too" {
    # The user owns the mount as root of a user namespace, and is themselves again in one below.
    SBX_WRAPPER=(unshare --map-root-user --mount sh -ec 'mount -t tmpfs tmpfs /usr/local/etc
        echo public >/usr/local/etc/public; umask 077; echo planted >/usr/local/etc/token
        exec "$@"' - unshare --map-user "$EUID" --map-group "${GROUPS[0]}")
    run -0 try -- cat /usr/local/etc/{public,token}
    assert_lines public
}

@test "a program that is out of sight gets the flags that show it, and they work" {
    local flags tool
    caller_home
    mkdir -p "$HOME"/{.pyenv/shims,.cargo/bin,.rustup,.local/bin} 'opt/a tool/bin'
    echo pyenv >"$HOME/.pyenv/version"
    echo cargo >"$HOME/.rustup/version"
    echo linked >'opt/a tool/version'
    echo planted >"$HOME/.cargo/credentials.toml"
    printf '#!/bin/sh\ncat %q\n' "$HOME/.pyenv/version" >"$HOME/.pyenv/shims/pyenv-tool"
    printf '#!/bin/sh\ncat %q/*.toml %q 2>&-; :\n' "$HOME/.cargo" "$HOME/.rustup/version" >"$HOME/.cargo/bin/cargo-tool"
    printf '#!/bin/sh\ncat %q\n' "$WORK/opt/a tool/version" >'opt/a tool/bin/tool'
    ln -s "$WORK/opt/a tool/bin/tool" "$HOME/.local/bin/linked-tool"
    chmod +x "$HOME"/{.pyenv/shims,.cargo/bin,.local/bin}/*
    PATH=$HOME/.pyenv/shims:$PATH
    for tool in pyenv cargo linked; do
        run -127 try -- "$tool-tool"
        assert_error "$tool-tool" 'add --ro'
        eval "flags=(${output##*: add })"
        run -0 try "${flags[@]}" -- "$tool-tool"
        assert_lines "$tool"
    done
    run -127 try -- "$WORK/opt/a tool/bin/tool"
    assert_error "add --ro '$WORK/opt/a tool'"
}
