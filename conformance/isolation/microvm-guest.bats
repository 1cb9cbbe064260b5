#!/usr/bin/env bats
# What only the microVM has. Each test is one boot, so each shows several things.

load isolation

# part NAME: prints the pid of that process of the sandbox.
part() {
    local pid
    for pid in $(descendants "$PID"); do
        [[ $(<"/proc/$pid/comm") != "$1"* ]] || { echo "$pid" && return; }
    done
    fail "the sandbox has no $1"
}

# assert_confined NAME UID CAPABILITIES
assert_confined() {
    assert_contains "$(<"/proc/$(part "$1")/status")" $'Uid:\t'"$2"$'\t'"$2" \
        "$(printf 'CapPrm:\t%016x' "$3")" $'NoNewPrivs:\t1' $'Seccomp:\t2'
}

# In microseconds, since a guest that is ahead at all gives its files times in the host's future.
assert_clock_follows_host() {
    local guest behind
    guest=$(inside -- adjtimex | awk '/tv_sec/ { printf "%s", $2 } /tv_usec/ { printf "%06d", $2 }')
    behind=$((${EPOCHREALTIME/[.,]/} - guest))
    ((behind >= 0 && behind < 30000000)) || fail "the guest's clock is behind by $behind microseconds"
}

assert_lost() {
    assert_exit "$PID" 137
    assert_record '.reason == "signaled" and any(.violations[]; .key == "isolation")'
    assert_contains "$(<"$ERR")" 'agentsbx: ' "$@"
}

@test "each part has the least privilege, files work as on a disk, and killing the agent ends all" {
    config '.process.capabilities = {bounding: ["CAP_CHOWN"], effective: ["CAP_CHOWN"], permitted: ["CAP_CHOWN"]}
        | .linux.sysctl = {"net.ipv4.ip_default_ttl": "33"} | .hostname = "guest"'
    echo bound >note
    add_mount bind "$WORK/note" /dev/note bind
    mkdir -p team fixed/open
    chown :77 team
    chmod 770 team
    cp "$ROOTFS/bin/probe" fixed
    add_mount bind "$WORK/team" /team bind
    add_mount bind "$WORK/fixed" /fixed bind ro noexec
    add_mount tmpfs tmpfs /fixed/open mode=1777
    add_mount bind /dev/null /etc/group bind
    start_probe
    assert_confined qemu 65534 0
    assert_confined agentsbx-serial 65534 0
    assert_confined agentsbx-launch 65534 0
    # CHOWN, DAC_OVERRIDE, FOWNER, FSETID, SETGID and SETUID.
    assert_confined virtiofsd 0 0xdb
    assert_equal "$(tr -d '\0' <"/proc/$(part qemu)/environ")" ''

    run -0 inside -- sh -c 'ls /sys/class/net; hostname; cat /proc/sys/net/ipv4/ip_default_ttl /dev/note
        cat /sys/fs/cgroup/memory.max; cd /tmp
        echo unlinked >file; exec 3<file; rm file; cat <&3
        mkfifo fifo; echo piped >fifo & cat fifo
        touch given; chown 7:8 given; stat -c %u:%g given; rm fifo given
        echo x 2>/dev/null >/proc/sys/kernel/core_pattern || echo sealed'
    assert_lines lo guest 33 bound 2147483648 unlinked piped 7:8 sealed
    assert_clock_follows_host

    run -0 inside --user 1000:1000 --additional-gids 77 -- sh -c 'umask 077; echo private >/team/file
        chmod 640 /team/file; cat /team/file; wc -c </etc/group
        /fixed/probe say ran 2>/dev/null || echo noexec
        cp /fixed/probe /fixed/open && /fixed/open/probe say ran; grep -c " /fixed .* ro," /proc/mounts'
    assert_lines private 0 noexec ran 1
    assert_equal "$(stat -c %u:%a team/file)" 1000:640

    # An exec's agent is its parent. Process 2 is the main command's.
    run -137 inside -- sh -c 'sleep 7001 & kill -KILL $PPID; wait'
    assert_exec '.reason == "signaled" and any(.violations[]; .key == "isolation")'
    inside -- sh -c "$(await_gone 'sleep 7001')"
    run inside -- kill -KILL 2
    assert_lost 'the guest'
}

@test "loopback is shared only as allow and ingress say, and a panic ends the sandbox truly" {
    mkdir -p site "$ROOTFS/www/cgi-bin"
    echo outside >site/index.html
    printf '#!/bin/sh\necho; echo "$REMOTE_ADDR"; wc -c\n' >"$ROOTFS/www/cgi-bin/peer"
    chmod +x "$ROOTFS/www/cgi-bin/peer"
    for port in 8001 8002; do background busybox httpd -f -p "127.0.0.1:$port" -h site; done
    drop_namespace network
    config '.linux.readonlyPaths = []'
    SBX_FLAGS=(--set allow=127.0.0.1:8001 --set ingress=8080:80 --set privileges=engine)
    add_capabilities CAP_NET_BIND_SERVICE
    workload_sh 'httpd -p 127.0.0.1:80 -h /www; exec probe say ready + stay'
    sbx_start
    await text "$OUT" ready

    # The last address is qemu's name for the loopback of the sandbox's own namespace.
    run -0 --separate-stderr inside -- sh -c 'wget -qO- http://127.0.0.1:8001
        for host in 127.0.0.1 192.0.0.2; do wget -qO- http://$host:8002 || echo closed; done'
    assert_lines outside closed closed
    payload noise 600000 1 >upload
    run -0 curl -sS --noproxy '*' -H Expect: --data-binary @upload http://127.0.0.1:8080/cgi-bin/peer
    assert_lines 198.18.0.2 600000

    run ! inside -- sh -c 'echo c >/proc/sysrq-trigger'
    assert_lost 'Kernel panic'
}

@test "cells keep their state under try, and virtiofsd has only its user's rights" {
    mkdir -p work/team
    chown 1000:1000 work
    chown :77 work/team
    chmod 770 work/team
    # The test bed's own /etc.
    sed -i '/:1000:/d' /etc/passwd
    echo user:x:1000:1000::/tmp:/bin/sh >>/etc/passwd
    echo team:x:77:user >>/etc/group
    sbx try --detach --name "$ID" --user user --workspace work -e PATH=/usr/bin:/bin -- sleep infinity
    PID=$(sbx state "$ID" | jq .pid)
    run -0 sbx cell "$ID" <<<'import os; kept = 6; open("team/made", "w").write("x"); print(os.uname().release)'
    assert_contains "$output" cloud-amd64
    run -0 sbx cell --json "$ID" <<<'kept * 7'
    assert_json "$output" '.value == "42" and .stateLost == false'
    assert_confined virtiofsd 1000 0
    assert_equal "$(stat -c %u work/team/made)" 1000
    run -0 sbx exec "$ID" sh -c 'chmod 4755 team/made; echo tried'
    [[ ! -u work/team/made ]]
}

@test "a user with further groups boots one without root, and doctor boots one" {
    mkdir -m 777 home home/run
    cp "$AGENTSBX" "${AGENTSBX%/*}"/agentsbx-{launcher,guest} home
    run -0 --separate-stderr env HOME="$WORK/home" XDG_RUNTIME_DIR="$WORK/home/run" \
        setpriv --reuid 65534 --regid 65534 --groups 77 home/agentsbx --policy "$POLICY_FILE" \
        --profile microvm try -- sh -c 'uname -r >/tmp/release; cat /tmp/release'
    assert_contains "$output" cloud-amd64
    run sbx doctor
    assert_contains "$output" 'ran a command under isolation=microvm'
}
