# shellcheck shell=bash
# What the scripts that make and use a tree share.

TREES=$(realpath "${BASH_SOURCE[0]%/*}")
PROJECT=${TREES%/*/*}
CACHE=${XDG_CACHE_HOME:-$HOME/.cache}
PATH=$PATH:/usr/sbin:/sbin

die() {
    echo "$0: $*" >&2
    exit 2
}

# cached NAME KEY FUNCTION: sets CACHED to a folder that is kept until KEY changes. If it is
# missing, the function makes it as `made`, in an empty current folder.
cached() {
    local version
    version=$(sha256sum <<<"$2")
    CACHED=$CACHE/agentsbx-$1/${version:0:16}
    [[ ! -d $CACHED ]] || return 0
    mkdir -p "${CACHED%/*}"
    (
        flock 9
        [[ ! -d $CACHED ]] || exit 0
        echo "Making $CACHED"
        draft=$(mktemp -d "${CACHED%/*}/draft.XXXXXX")
        trap 'rm -rf --one-file-system "$draft"' EXIT
        chmod 755 "$draft"
        cd "$draft" || exit
        "$3"
        mv made "$CACHED"
    ) 9>"${CACHED%/*}/lock" >&2
}

# copy_project FOLDER: the files that git knows or would add. What an earlier build made there
# stays, and so do the files' times, so the next build does only what has changed.
copy_project() {
    mkdir -p "$1"
    find "$1" -mindepth 1 -maxdepth 1 ! -name build ! -name configure ! -name 'config.*' \
        -exec rm -rf {} +
    git -C "$PROJECT" ls-files -z --cached --others --exclude-standard |
        tar -cC "$PROJECT" --format=posix --null --files-from - --ignore-failed-read |
        tar -xC "$1" --no-same-owner
    chmod -R a+rX "$1"
}
