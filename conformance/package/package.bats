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

# Each library that a file under these folders links, or loads on demand.
libraries_of() {
    find "$@" -type f -executable -exec strings {} + | grep -xE 'lib[a-z0-9_-]+\.so\.[0-9]+' | sort -u
}

@test "the package depends on each library that is linked or loaded on demand" {
    local package depends
    depends=$(dpkg-deb --field "$BUILD_DIR"/agentsbx_*.deb Depends Suggests)
    assert_matches "$depends" 'libc6 \(>= 2\.[0-9]+\)'
    libraries_of "$BUILD_DIR"/deb/usr/{bin,libexec} | grep -v libcriu >libraries
    assert_contains "$(<libraries)" libnftnl libyajl libmicrohttpd
    sed "s|^|*/$(gcc -dumpmachine)/|" libraries | xargs dpkg --search >owners
    while IFS=: read -r package _; do
        assert_contains "$depends" "${package%t64}"
    done <owners
}

@test "the AppArmor profile is linked in only where AppArmor is new enough to read it" {
    local link=/etc/apparmor.d/agentsbx-rootless
    # The machine's own kernel must not get the profile.
    install -D /bin/false /usr/local/sbin/aa-enabled
    rm -f /etc/apparmor.d/abi/4.0
    PATH=/usr/local/sbin:$PATH dpkg --install "$BUILD_DIR"/agentsbx_*.deb
    [[ ! -L $link ]]
    install -D /dev/null /etc/apparmor.d/abi/4.0
    PATH=/usr/local/sbin:$PATH dpkg --install "$BUILD_DIR"/agentsbx_*.deb
    assert_contains "$(<$link)" '"/usr/libexec/agentsbx/agentsbx-rootless"' userns
    assert_contains "$(/usr/libexec/agentsbx/agentsbx-rootless --version)" 'agentsbx version'
    dpkg --purge agentsbx
    [[ ! -L $link ]]
}

@test "the rpm holds the deb's programs, requires their libraries, installs, runs a sandbox and goes" {
    local library rpm=(rpm --dbpath "$WORK/database") package=("$BUILD_DIR"/agentsbx-*."$(uname -m)".rpm)
    "${rpm[@]}" --query --requires --package "${package[0]}" >requires
    for library in $(libraries_of "$BUILD_DIR"/rpm/usr/{bin,libexec} | grep -vE 'libcriu|libnss_'); do
        grep -qxF "$library()(64bit)" requires
    done
    assert_contains "$(<requires)" libnftnl GLIBC_
    assert_lacks "$(<requires)" criu libnss_
    "${rpm[@]}" --install --nodeps "${package[0]}"
    diff -r "$BUILD_DIR/deb/usr/libexec/agentsbx" /usr/libexec/agentsbx
    [[ -s /usr/share/agentsbx/apparmor/agentsbx-rootless && -s /usr/share/man/man8/agentsbx.8.gz ]]
    assert_sandboxes /usr/bin/agentsbx
    "${rpm[@]}" --erase agentsbx
    [[ ! -e /usr/bin/agentsbx && ! -e /usr/libexec/agentsbx ]]
}

# on_system ID ID_LIKE DEBIAN-VERSION: the packages of the groups build and check there.
on_system() {
    rm -f /etc/os-release
    printf 'ID=%s\nID_LIKE="%s"\n' "$1" "$2" >/etc/os-release
    echo "$3" >/etc/debian_version
    run "$TOP/contrib/setup" list build check
    output=" ${output//$'\n'/ } "
}

@test "contrib/setup knows each system's names, and says so where it knows none" {
    on_system debian '' 12.11
    assert_contains "$output" ' libyajl-dev ' ' criu '
    assert_lacks "$output" libcriu-dev
    on_system debian '' forky/sid
    assert_contains "$output" ' libcriu-dev ' ' docker-cli '
    on_system linuxmint 'ubuntu debian' trixie/sid
    assert_contains "$output" ' libyajl-dev '
    assert_lacks "$output" criu
    on_system fedora '' ''
    assert_contains "$output" ' yajl-devel ' ' glibc-static '
    assert_lacks "${output/ dpkg-dev/}" '-dev '
    on_system arch '' ''
    assert_matches "$status $output" '^1 .*Debian, Ubuntu and Fedora'
    rm /etc/os-release /etc/debian_version
    ln -s ../usr/lib/os-release /etc/os-release
}

@test "a clone builds with plain make and no CRIU, runs a sandbox, installs and uninstalls" {
    cd "$BATS_FILE_TMPDIR/clone"
    rm -rf /usr/include/criu /usr/lib/*/pkgconfig/criu.pc
    make --silent --jobs "$(nproc)" CFLAGS=-O0 CHECKS=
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
