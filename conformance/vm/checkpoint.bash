# shellcheck shell=bash
# For the tests of CRIU, which works only in the VM.

IMAGES=$WORK/images

# A shell that runs each line of its input, so that its memory can be read and changed.
shell_workload() {
    # shellcheck disable=SC2016 # the container's shell expands it
    workload sh -c 'while read -r line; do eval "$line"; done'
}

# open_input: a new FIFO for the container ID, in IN, that `say` writes to.
open_input() {
    IN=$WORK/$ID.in
    rm -f "$IN"
    mkfifo "$IN"
    exec {input}<>"$IN"
    INPUT[$ID]=$input
}
declare -gA INPUT

# say LINE
say() {
    printf '%s\n' "$1" >&"${INPUT[$ID]}"
}

# ask LINE ANSWER: the answer must be new in the output.
ask() {
    say "$1"
    await text "$WORK/$ID.out" "$2" || fail "no \"$2\" in: $(cat "$WORK/$ID".{out,err})"
}

start_shell() {
    shell_workload
    open_input
    sbx_start <"$IN"
    ask 'x=1; echo ready' ready
}

# sbx_restore [FLAG...]: detached, with new input and output. Sets PID.
sbx_restore() {
    OUT=$WORK/$ID.out ERR=$WORK/$ID.err
    open_input
    sbx restore --detach --bundle "$BUNDLE" --image-path "$IMAGES" --pid-file "$WORK/$ID.pid" \
        "$@" "$ID" <"$IN" >"$OUT" 2>"$ERR" ||
        fail "restore failed: $(<"$ERR") $(tail -n 20 "$IMAGES/restore.log")" || return
    read -r PID <"$WORK/$ID.pid" || true
}

# What holds the workload of start_shell in, as the host sees it.
describe_confinement() {
    local shell
    read -r shell <"/proc/$PID/task/$PID/children" || true
    awk '{ print $5, $6, $(NF - 2) }' "/proc/$shell/mountinfo" | sort
    grep -hE '^(Uid|Gid|Groups|Cap...|NoNewPrivs|Seccomp.*):' "/proc/$PID/status" "/proc/$shell/status"
    cat "/proc/$shell/"{limits,oom_score_adj,attr/current}
    (cd "/sys/fs/cgroup$(cut -d: -f3- "/proc/$shell/cgroup")" && cat {memory,cpu,pids}.max)
}

# start_criu SERVER FLAG...: one of CRIU's own, on IMAGES. Sets $!, once it listens.
start_criu() {
    mkfifo "$WORK/$1.ready"
    criu "$@" --images-dir "$IMAGES" -v4 --log-file "$WORK/$1.log" --status-fd 9 \
        9>"$WORK/$1.ready" 3>&- 4>&- &
    read -rd '' <"$WORK/$1.ready"
}
