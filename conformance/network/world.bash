# shellcheck shell=bash
# A small internet for a bats file or the benchmark: a network namespace of our own, with the
# servers of servers.py, on a veth pair. All addresses are from documentation or local ranges.

NETWORK=$(realpath "${BASH_SOURCE[0]%/*}")
export WORLD=$TESTBED/world

# hold_namespace NAME COMMAND...: a process that stays in the namespaces which the command makes.
hold_namespace() {
    "${@:2}" payload idle >"$WORLD/$1.out" 2>&1 3>&- 4>&- &
    WORLD_PIDS="$! ${WORLD_PIDS:-}"
    await text "$WORLD/$1.out" ready
}

# enter_command PID: sets ENTER. A user has privileges only in a user namespace of the world's.
enter_command() {
    ENTER=(nsenter --target "$1" --net)
    ((EUID == 0)) || ENTER+=(--user --preserve-credentials)
}

# within PID COMMAND...
within() {
    enter_command "$1"
    "${ENTER[@]}" "${@:2}"
}

reset_zone() {
    cat >"$WORLD/zone" <<END
web.test 203.0.113.10
git.test 203.0.113.10
pkgs.test 203.0.113.10
evilpkgs.test 203.0.113.10
other.test 203.0.113.10
*.wild.test 203.0.113.10
six.test 2001:db8:1::10
private.test 10.9.0.10
END
    : >"$WORLD/dns.log"
    : >"$WORLD/web.log"
}

# The far side answers at each of these, so that a refusal is never for want of a server.
connect_namespaces() {
    within "$NEAR" ip -batch - <<END
link set lo up
link add near type veth peer name far netns $FAR
address add 203.0.113.1/24 dev near
address add 2001:db8:1::1/64 dev near nodad
address add fe80::1/64 dev near nodad
link set near up
route add default via 203.0.113.10
route add fd00:9::/64 via 2001:db8:1::10
END
    within "$FAR" ip -batch - <<END
link set lo up
address add 203.0.113.10/24 dev far
address add 203.0.113.53/24 dev far
address add 2001:db8:1::10/64 dev far nodad
address add fe80::53/64 dev far nodad
address add 10.9.0.10/32 dev far
address add fd00:9::10/128 dev far nodad
address add 169.254.7.7/32 dev far
address add 198.51.100.7/32 dev far
link set far up
END
}

start_servers() {
    local sshd=(/usr/sbin/sshd -i -f "$WORLD/sshd.conf")
    # As root of a user namespace, sshd would look for other users to become.
    ((EUID == 0)) || sshd=(unshare --map-user "$EUID" --map-group "${GROUPS[0]}" "${sshd[@]}")
    enter_command "$FAR"
    "${ENTER[@]}" /usr/bin/python3 -I "$NETWORK/servers.py" "$WORLD" "${sshd[@]}" \
        >"$WORLD/servers.out" 2>&1 3>&- 4>&- &
    WORLD_PIDS="$! $WORLD_PIDS"
    await text "$WORLD/servers.out" ready
}

# world_start [PID]: the near end is in that process's network namespace, or else in a new one.
# Sets NEAR and FAR to a process at each end.
# shellcheck disable=SC2120 # the pid is optional
world_start() {
    local users=()
    ((EUID == 0)) || users=(--map-root-user)
    mkdir -p "$WORLD/www"
    [[ -n ${1:-} ]] || hold_namespace near unshare "${users[@]}" --net
    export NEAR=${1:-$!}
    enter_command "$NEAR"
    hold_namespace far "${ENTER[@]}" unshare --net
    export FAR=$!
    connect_namespaces
    echo hello >"$WORLD/www/hello"
    cp "$NETWORK"/{probe.py,clients.sh} "$WORLD"
    openssl req -x509 -newkey ec -pkeyopt ec_paramgen_curve:P-256 -nodes -subj /CN=tests \
        -addext subjectAltName=DNS:web.test,DNS:git.test,DNS:other.test,DNS:pkgs.test \
        -keyout "$WORLD/key.pem" -out "$WORLD/certificate.pem" 2>"$WORLD/openssl.out"
    reset_zone
    start_servers
}

world_stop() {
    local pid
    for pid in ${WORLD_PIDS:-}; do
        kill -KILL "$pid" && { wait "$pid" || true; } 2>/dev/null
    done
}

publish_package() {
    local info=greeter-1.0.dist-info
    mkdir -p "$info" www/simple/greeter
    echo 'print("installed")' >greeter.py
    printf 'Metadata-Version: 2.1\nName: greeter\nVersion: 1.0\n' >"$info/METADATA"
    printf 'Wheel-Version: 1.0\nRoot-Is-Purelib: true\nTag: py3-none-any\n' >"$info/WHEEL"
    : >"$info/RECORD"
    /usr/bin/python3 -m zipfile -c www/simple/greeter/greeter-1.0-py3-none-any.whl greeter.py "$info"
}

publish_repository() {
    git init --quiet --initial-branch main source
    echo cloned >source/file
    git -C source add file
    git -C source -c user.name=tests -c user.email=tests@example.org commit --quiet --message file
    git clone --quiet --bare source www/repository.git
    git -C www/repository.git update-server-info
}

admit_ssh_key() {
    ((EUID != 0)) || mkdir -p /run/sshd
    ssh-keygen -q -t ed25519 -N '' -f ssh-key
    echo "git.test $(<ssh-key.pub)" >known-hosts
    echo "$(id -un)@git.test:$WORLD/www/repository.git" >ssh-remote
    # The client's key serves as the host's too. A login shell's start-up files are not under test.
    printf '%s\n' "HostKey $WORLD/ssh-key" "AuthorizedKeysFile $WORLD/ssh-key.pub" 'StrictModes no' \
        "SetEnv HOME=$WORLD" >sshd.conf
}

# What clients.sh needs of the far side.
world_publish() (
    cd "$WORLD" || exit
    [[ ! -e musl-resolve ]] || exit 0
    cp "$BUILD_DIR/conformance/musl-resolve" .
    publish_package
    publish_repository
    admit_ssh_key
)

# shellcheck disable=SC2034 # for the files that run clients.sh
CLIENTS_ALLOW=web.test,pkgs.test,git.test,git.test:22
# shellcheck disable=SC2034
CLIENTS_OUTPUT=(hello hello hello installed cloned cloned hello)

# Sets SHARED to the SOURCE:DESTINATION of each folder that gives a sandbox this machine's clients.
shared_folders() {
    local folder
    SHARED=("$WORLD:/world")
    for folder in /usr /lib /lib64; do
        [[ ! -e $folder ]] || SHARED+=("$(realpath "$folder"):$folder")
    done
}
