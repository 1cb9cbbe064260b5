#!/usr/bin/env bats
# `try --device`. The made-up GPU has the numbers of /dev/zero. `gated` has those of
# /dev/loop-control, which the default device rules close. It is opened, and nothing more.
# bats file_tags=root

load ../policy/try

setup() {
    harness_setup
    rm -rf /etc/cdi /run/cdi
    mkdir /etc/cdi /run/cdi
    # A folder of the test's own under /dev, so that the machine's gains nothing.
    host_mount -t tmpfs -o mode=755 tmpfs /dev/shm
    mkdir /dev/shm/cards
    mknod -m 660 /dev/shm/cards/card0 c 1 5
    mknod -m 600 /dev/shm/gated c 10 237
}

as_user() {
    install -d -o 1234 "$WORK/user"
    cp "$AGENTSBX" "$WORK/agentsbx"
    setpriv --reuid 1234 --regid 1234 --clear-groups env HOME="$WORK/user" XDG_RUNTIME_DIR="$WORK/user" \
        "$WORK/agentsbx" try "$@" 2>&1 | grep -v '^agentsbx: not enforced'
}

# The layout and the hook's ways are those of NVIDIA's tool: it finds the root through the bundle.
write_gpu_spec() {
    echo driver >libmadeup.so.1.0
    cat >hook <<'END'
#!/bin/sh -e
bundle=$(jq -r .bundle)
cd "$bundle" && cd "$(jq -r .root.path config.json)"
ln -s "$2" "usr/lib/$3"
echo "$NOTE" >etc/madeup.conf
END
    chmod +x hook
    cat >/etc/cdi/madeup.yaml <<END
---
cdiVersion: 0.7.0
containerEdits:
  deviceNodes:
  - path: /dev/madeupctl
    hostPath: /dev/shm/gated
  env:
  - MADEUP_VISIBLE_DEVICES=void
  - MADEUP_MODE=spec
  hooks:
  - args:
    - hook
    - create-symlinks
    - libmadeup.so.1.0
    - libmadeup.so
    env: [NOTE=hooked, "PATH=/usr/bin:/bin"]
    hookName: createContainer
    path: $WORK/hook
  - {hookName: poststop, path: /bin/touch, args: [touch, $WORK/stopped]}
  mounts:
  - containerPath: /usr/lib/libmadeup.so.1.0
    hostPath: $WORK/libmadeup.so.1.0
    options:
    - ro
    - nosuid
    - nodev
    - bind
devices:
- containerEdits:
    deviceNodes:
    - path: /dev/cards/card0
      hostPath: /dev/shm/cards/card0
  name: "0"
- containerEdits:
    additionalGids: [0, 44]
    deviceNodes:
    - {path: /dev/cards/card1, type: c, major: 1, minor: 7, fileMode: 0640, uid: 7, gid: 44}
  name: 1
kind: example.com/gpu
END
}

write_json_spec() {
    printf '{"cdiVersion": "0.5.0", "kind": "example.com/gpu", "devices": [{"name": "0", "containerEdits": %s}]}' \
        "$2" >"$1"
}

# bats test_tags=smoke
@test "a path gives that device alone, at its place or another, with the permissions asked for" {
    local probe='for way in "<" ">"; do (eval ": $way$0") 2>/dev/null && echo yes || echo no; done'
    run -0 try -- sh -c "test ! -e /dev/gated && echo absent"
    assert_lines absent
    run -0 try --device /dev/shm/gated:/dev/gated -- sh -c "$probe; ls /dev/cards 2>/dev/null || true" /dev/gated
    assert_lines yes yes
    run -0 try --device /dev/shm/gated:/dev/other:r -- sh -c "$probe" /dev/other
    assert_lines yes no
    PROFILE=strict run -0 try --device /dev/shm/gated:/dev/gated -- sh -c "id -u; $probe" /dev/gated
    assert_lines 65534 yes yes
}

@test "a folder gives its nodes, a link its target, and the policy still holds" {
    ln -s cards/card0 /dev/shm/pci-0000:01:00.0
    SBX_FLAGS=(--set timeout=1s)
    run -124 try --device /dev/shm/cards:/dev/cards --device /dev/shm/pci-0000:01:00.0 -- \
        sh -c 'stat -c "%t:%T %a" /dev/cards/* /dev/shm/pci-*; ls /sys/class/net; sleep 600'
    assert_equal "${lines[*]:0:3}" '1:5 660 1:5 660 lo'
}

@test "a CDI name brings its nodes, mounts, variables, groups and hooks, and the host stays as it was" {
    write_gpu_spec
    run -0 try --device example.com/gpu=0 -e MADEUP_MODE=mine -- sh -c ': </dev/madeupctl; ls /dev/cards
        echo $MADEUP_VISIBLE_DEVICES $MADEUP_MODE; cat /usr/lib/libmadeup.so /etc/madeup.conf
        (echo >/usr/lib/libmadeup.so) 2>/dev/null || echo read-only'
    assert_lines card0 'void mine' driver hooked read-only
    [[ -e stopped && ! -e /usr/lib/libmadeup.so.1.0 && ! -L /usr/lib/libmadeup.so && ! -e /etc/madeup.conf ]]
    run -0 try -- sh -c 'test ! -e /etc/madeup.conf && echo clean'
    assert_lines clean

    # The hook would fail if the file's own edits were made twice.
    run -0 try --device=example.com/gpu={0,1} -- sh -c 'id -G; stat -c "%n %t:%T %a %u:%g" /dev/cards/*'
    assert_lines '0 44' '/dev/cards/card0 1:5 660 0:0' '/dev/cards/card1 1:7 640 7:44'
}

@test "in a root of one's own, the edits leave that folder unchanged" {
    write_gpu_spec
    mkdir -p "$ROOTFS/usr/lib"
    find "$ROOTFS" >before
    PROFILE=strict run -0 try --rootfs "$ROOTFS" --device example.com/gpu=0 -- \
        sh -c 'head -c 1 /dev/cards/card0 | wc -c; cat /usr/lib/libmadeup.so'
    assert_lines 1 driver
    find "$ROOTFS" | diff before -
}

@test "/var/run/cdi wins over /etc/cdi, a clash in one folder is an error, and another's bad file a warning" {
    write_json_spec /etc/cdi/a.json '{"env": ["FROM=etc"]}'
    write_json_spec /run/cdi/a.json '{"env": ["FROM=run"]}'
    echo 'kind: [' >/etc/cdi/broken.yaml
    run -0 try --device example.com/gpu=0 -- printenv FROM
    assert_matches "$output" 'warning.*broken.yaml: line 2.*run$'
    run ! try --device other.com/gpu=0 -- true
    assert_error broken.yaml
    rm /etc/cdi/broken.yaml
    cp /run/cdi/{a,b}.json
    run ! try --device example.com/gpu=0 -- true
    assert_error /run/cdi/a.json /run/cdi/b.json
}

@test "what cannot be given is one line of error" {
    local argument edits words
    while IFS='|' read -r argument edits words; do
        write_json_spec /etc/cdi/a.json "${edits:-{\}}"
        run ! try --device "$argument" -- true </dev/null
        assert_error "$words"
    done <<'END'
gpu||absolute path, or a CDI name
/dev/missing||no such file
/dev/shm/gated:/dev/x:q||no such file
/dev/shm/gated:/etc/x||under /dev
/dev||a folder of them below /dev
/etc/passwd:/dev/x||not a device
other.com/gpu=0||nvidia-ctk cdi generate
example.com/gpu=9||choose from example.com/gpu=0
example.com/gpu=0|{"deviceNodes": [{"path": "/dev/missing"}]}|/dev/missing
example.com/gpu=0|{"deviceNodes": [{"path": "/dev/shm/gated", "type": "c", "major": 1}]}|write it anew
example.com/gpu=0|{"deviceNodes": [{"path": "/dev/shm/gated", "permissions": "x"}]}|rwm
example.com/gpu=0|{"netDevices": [{"name": "x"}]}|"netDevices" is unknown, or not supported
example.com/gpu=0|{"env": ["BARE"]}|NAME=VALUE
example.com/gpu=0|{"hooks": [{"hookName": "never", "path": "/bin/true"}]}|hookName
example.com/gpu=0|{"mounts": [{"hostPath": "/", "containerPath": "/host", "options": ["rbind"]}]}|host's root
END
}

@test "a stored sandbox does not open a device whose numbers have changed" {
    sbx try --persist --name "$ID" --device /dev/shm/cards/card0:/dev/cards/card0 -- true
    run -0 sbx exec "$ID" stat -c %t:%T /dev/cards/card0
    assert_lines 1:5
    defer sbx delete --force "$ID"
    sbx suspend "$ID"
    rm /dev/shm/cards/card0
    mknod /dev/shm/cards/card0 c 1 3
    run ! sbx exec "$ID" true
    assert_contains "$output" 'has other numbers now'
}

@test "a user gets a device that they can open, and is told when they cannot" {
    write_json_spec /etc/cdi/a.json '{"deviceNodes": [{"path": "/dev/gpu", "hostPath": "/dev/shm/cards/card0"}]}'
    assert_contains "$(as_user --device example.com/gpu=0 -- true)" 'join its group'
    chgrp 1234 /dev/shm/cards/card0
    assert_equal "$(as_user --device example.com/gpu=0 -- sh -c 'head -c 3 /dev/gpu | wc -c')" 3
    assert_contains "$(as_user --device /dev/shm/cards/card0:r -- true)" 'only root can narrow'
}

@test "a user's sandbox gets the mounts of a driver that the host has, and runs its hook" {
    chmod 666 /dev/shm/gated /dev/shm/cards/card0
    write_gpu_spec
    sed -i '/^ln /d' hook
    sed -i 's|/usr/lib/libmadeup.so.1.0|/usr/bin/yes|; /poststop/d' /etc/cdi/madeup.yaml
    assert_equal "$(as_user --device example.com/gpu=0 -- cat /usr/bin/yes /etc/madeup.conf)" $'driver\nhooked'
}
