# From a package, a clone and a tarball to a sandboxed run. Nothing is installed on the machine:
# /usr and /var/cache get throwaway layers on top, as /var/lib has in every test bed.

load ../lib/harness

TOP=$(realpath "$BATS_TEST_DIRNAME/../..")

setup_file() {
    local folder layer
    for folder in usr var/cache; do
        layer=$BATS_FILE_TMPDIR/$folder
        mkdir -p "$layer"/{upper,work}
        mount -t overlay -o "lowerdir=/$folder,upperdir=$layer/upper,workdir=$layer/work" \
            overlay "/$folder"
    done
    git config --system safe.directory '*'
    git clone --quiet "file://$TOP" "$BATS_FILE_TMPDIR/clone"
}

setup() {
    harness_setup
    deadline $((5 * TEST_SECONDS))
    unset MAKEFLAGS MAKELEVEL SANITIZE
}

assert_sandboxes() {
    run -124 "$1" --set timeout=1s try -- sh -c 'ls /sys/class/net; sleep 600'
    assert_equal "${lines[0]}" lo
}

@test "the package installs, runs a sandbox, has its manual and completions, and purges cleanly" {
    dpkg --install "$BUILD_DIR"/agentsbx_*.deb
    assert_sandboxes /usr/bin/agentsbx
    dpkg --verify agentsbx
    dpkg --listfiles agentsbx >files
    assert_contains "$(<files)" /man8/agentsbx.8.gz /man5/agentsbx-policy.5.gz \
        /bash-completion/completions/agentsbx /zsh/vendor-completions/_agentsbx
    assert_contains "$(dpkg-query --show --showformat '${Depends}' agentsbx)" libyajl2 libseccomp2
    dpkg --purge agentsbx
    [[ ! -e /usr/bin/agentsbx ]]
}

@test "the package depends on each library that is loaded on demand" {
    local package depends
    depends=$(dpkg-deb --field "$BUILD_DIR"/agentsbx_*.deb Depends Suggests)
    strings "$AGENTSBX" | grep -xE 'lib[a-z0-9-]+\.so\.[0-9]+' | sort -u >libraries
    assert_contains "$(<libraries)" libnftnl
    sed "s|^|*/$(gcc -dumpmachine)/|" libraries | xargs dpkg --search >owners
    while IFS=: read -r package _; do
        assert_contains "$depends" "$package"
    done <owners
}

@test "a clone builds with plain make, runs a sandbox, installs and uninstalls" {
    cd "$BATS_FILE_TMPDIR/clone"
    make --silent --jobs "$(nproc)" CFLAGS=-O1
    assert_sandboxes build/agentsbx
    make --silent install DESTDIR="$WORK/a tree"
    "$WORK/a tree/usr/local/bin/agentsbx" --version
    assert_contains "$("$WORK/a tree/usr/local/bin/agentsbx" mcp <<<'{"jsonrpc":"2.0","id":1,"method":"ping"}')" result
    make --silent uninstall DESTDIR="$WORK/a tree"
    assert_equal "$(find "$WORK/a tree" -type f)" ''
}

@test "the tarball holds every file, and configures without autoconf" {
    make --silent -C "$BATS_FILE_TMPDIR/clone" dist
    tar -xf "$BATS_FILE_TMPDIR"/clone/build/agentsbx-*.tar.gz
    cd agentsbx-*
    diff -r -x .git -x build -x 'config.*' -x autom4te.cache . "$BATS_FILE_TMPDIR/clone"
    install -D /bin/false "$WORK/bin/autoconf"
    sh -c './configure --prefix=/opt/here' >/dev/null
    assert_contains "$(PATH=$WORK/bin:$PATH make --dry-run install)" /opt/here/bin/agentsbx
    PATH=$WORK/bin:$PATH make --silent build/keeper
}
