# shellcheck shell=bash
# Loaded in place of the harness: a workspace on the disk, PROJECT, that a user owns.

# shellcheck source=conformance/lib/harness.bash
source "${BASH_SOURCE[0]%/*}/../lib/harness.bash"

PROFILE=standard
export GIT_CONFIG_GLOBAL=/dev/null GIT_CONFIG_NOSYSTEM=1

setup() {
    harness_setup
    OWNER=$((EUID == 0 ? 1234 : EUID))
    use_project "$BATS_TEST_TMPDIR/project"
}

use_project() {
    PROJECT=$1
    mkdir -p "$PROJECT"/{src/deep,docs}
    local name
    for name in kept changed removed src/one src/deep/two docs/three; do
        echo "$name" >"$PROJECT/$name"
    done
    give_to_owner "$PROJECT"
}

give_to_owner() {
    ((EUID != 0)) || chown -hR "$OWNER:$OWNER" "$@"
}

# in_project ARGUMENT...: the host's git.
in_project() {
    git -C "$PROJECT" -c safe.directory='*' -c user.name=Host -c user.email=host@example.com "$@"
}

make_repository() {
    printf '[safe]\ndirectory = *\n' >"$WORK/gitconfig"
    GIT_CONFIG_GLOBAL=$WORK/gitconfig
    in_project init -q -b main
    in_project config user.name Agent
    in_project config user.email agent@example.com
    in_project add .
    in_project commit -qm first
    give_to_owner "$PROJECT"
}

# drafted SCRIPT [FLAG...]: runs it in a draft named ID. The shell stops at the first failure.
drafted() {
    sbx try --workspace "$PROJECT" --draft --name "$ID" "${@:2}" -- sh -ec "$1"
}

start_drafted() {
    drafted 'exec sleep 600' --detach "$@" >/dev/null
}

# inside SCRIPT [ID]
inside() {
    sbx exec "${2:-$ID}" sh -ec "$1"
}

# describe [FOLDER]: every name with its type, mode, owner, target and contents.
describe() (
    cd "${1:-$PROJECT}" || exit
    find . -printf '%p %y %m %U %l\n' | sort
    find . -type f -print0 | sort -z | xargs -0r cksum
)
