# shellcheck shell=bash
# Loaded in place of the harness, by the tests of `try` that run as root and as a user alike.

# shellcheck source=conformance/lib/harness.bash
source "${BASH_SOURCE[0]%/*}/../lib/harness.bash"

PROFILE=
unset SUDO_USER GIT_CONFIG_GLOBAL "${!GIT_AUTHOR_@}" "${!GIT_COMMITTER_@}" EMAIL

# try ARGUMENT...: both outputs, less the notice that a user without a cgroup always gets.
try() {
    local status=0
    sbx try "$@" >"$TESTBED/tried" 2>&1 || status=$?
    grep -av '^agentsbx: not enforced' "$TESTBED/tried" || true
    return "$status"
}

# caller_home: makes HOME a new folder whose git config has an identity and a secret.
caller_home() {
    export HOME=$WORK/home XDG_CONFIG_HOME=$WORK/config
    mkdir -p "$HOME"
    git config --global user.name 'Test "Caller" é'
    git config --global user.email caller@example.com
    git config --global init.defaultBranch main
    git config --global protocol.file.allow always
    git config --global http.extraHeader 'Authorization: planted-secret'
}

# new_repository FOLDER: with one commit.
new_repository() {
    git init -q "$1"
    echo first >"$1/file"
    git -C "$1" add .
    git -C "$1" commit -qm first
}
