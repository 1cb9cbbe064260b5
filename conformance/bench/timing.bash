# shellcheck shell=bash
# For the benchmarks that time commands from a shell.

declare -A SAMPLES

# timed NAME COMMAND...: notes the microseconds that it takes. Its output shows only if it fails.
timed() {
    local began=${EPOCHREALTIME/[.,]/}
    "${@:2}" &>"$TESTBED/timed-output" || { cat "$TESTBED/timed-output" >&2 && return 1; }
    SAMPLES[$1]+=" $((${EPOCHREALTIME/[.,]/} - began))"
}

median() {
    local sorted
    mapfile -t sorted < <(tr ' ' '\n' <<<"${SAMPLES[$1]# }" | sort -n)
    echo "${sorted[${#sorted[@]} / 2]}"
}
