#!/usr/bin/env bats
# `setup microvm`, and each part that can be missing or broken. No guest boots here.

load isolation

KERNELS=/usr/local/lib/agentsbx/kernel

# backend JSON: over the suite's own settings.
backend() {
    isolation_policy
    write_policy "$(jq ".backends.microvm += $1" "$POLICY_FILE")"
}

@test "setup makes the guest's files, and replaces them whole" {
    local folder="$BATS_TEST_TMPDIR/new/guest files"
    backend "{guest: \"$folder\"}"
    workload probe stay
    run ! sbx_create
    assert_error "$folder" 'agentsbx setup microvm'
    (umask 077 && "$AGENTSBX" setup microvm)
    touch "$folder/modules/99-stale.ko"
    run -0 "$AGENTSBX" setup microvm --kernel "$(find "$KERNELS/boot" -name 'vmlinuz-*' | head -n 1)"
    assert_contains "$output" "$folder" cloud-amd64
    assert_equal "$(head -c 4 "$folder/vmlinux")" $'\177ELF'
    assert_matches "$(ls "$folder/modules")" 'fuse\.ko.*virtiofs\.ko'
    assert_equal "$(find "$folder" ! -perm -o+r -o -name '*stale*')" ''
    assert_equal "$(ls "${folder%/*}")" 'guest files'
    sbx_create
}

@test "setup keeps the old files when a kernel is bad, and never replaces another folder" {
    local image before
    image=$(find "$KERNELS/boot" -name 'vmlinuz-*' | head -n 1)
    before=$(ls -iR "$MICROVM_GUEST"*)
    mkdir boot
    echo text | tee boot/vmlinuz-text >boot/bzImage
    head -c 100000 "$image" >boot/vmlinuz-short
    cp "$image" boot/vmlinuz-alone
    for case in 'vmlinuz-text:not a Linux kernel' 'vmlinuz-short:cut short' 'bzImage:vmlinuz-RELEASE' \
        "vmlinuz-alone:find the kernel's modules" 'absent:no such file'; do
        run ! "$AGENTSBX" setup microvm --kernel "boot/${case%:*}"
        assert_error "${case#*:}"
    done
    assert_equal "$(ls -iR "$MICROVM_GUEST"*)" "$before"
    backend "{guest: \"$WORK/boot\"}"
    run ! "$AGENTSBX" setup microvm
    assert_error 'holds other files'
    [[ -e boot/bzImage ]]
}

@test "a missing part or a bad setting fails create, and nothing runs" {
    workload probe write /tmp/ran yes
    for setting in qemu virtiofsd firmware accelerator; do
        backend "{$setting: \"/absent\"}"
        run ! sbx_run
        assert_error "backends.microvm.$setting" /absent
    done
    [[ ! -e $ROOTFS/tmp/ran ]]
}

@test "a part that fails at its start is named, with its own words" {
    mkdir -m 755 broken broken/modules
    echo text >broken/vmlinux
    workload probe say ran
    backend "{guest: \"$WORK/broken\"}"
    run ! sbx_run
    assert_contains "$output" 'qemu exited with code 1: ' kernel
    assert_record '.exitCode != 0 and .reason != "exited" and .stdout.bytes == 0'
    use_id "$ID+"
    backend '{virtiofsd: "/usr/bin/false"}'
    run ! sbx_run
    assert_contains "$output" 'virtiofsd exited with code 1'
}

@test "a port of ingress that is taken fails the start" {
    background busybox httpd -f -p 127.0.0.1:8080
    curl -s --noproxy '*' --retry 9 --retry-connrefused -o /dev/null http://127.0.0.1:8080
    SBX_FLAGS=(--set network=engine --set ingress=8080:8000)
    run ! sbx try --name "$ID" --rootfs "$ROOTFS" -- probe say ran
    assert_contains "$output" 'ingress: listen on port 8080 of 127.0.0.1'
    assert_record '.reason == "start-failed" and .stdout.bytes == 0'
}

@test "without the operator's word it is KVM or nothing" {
    write_policy "$(jq 'del(.backends.microvm.accelerator)' "$POLICY_FILE")"
    workload probe stay
    if [[ -w /dev/kvm ]]; then
        sbx_start
        # No event tells of an exec in another's child.
        until arguments=$(ps -o args= -p "$(descendants "$PID" | xargs)" | grep qemu-system); do
            [[ ! -e $TESTBED/exited/$PID ]] || fail "$(<"$ERR")"
            sleep 0.01
        done
        assert_contains "$arguments" '-accel kvm' '-cpu host'
        assert_lacks "$arguments" tcg mitigations=off
    else
        run ! sbx_create
        assert_error 'needs KVM'
    fi
}
