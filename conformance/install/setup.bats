# `agentsbx setup`, judged by the engines that read the result. /etc is the test's own.
# shellcheck disable=SC2154 # bats' run sets stderr

load ../lib/harness

DAEMON_JSON=/etc/docker/daemon.json
CONTAINERD_TOML=/etc/containerd/config.toml
CRI='plugins."io.containerd.grpc.v1.cri"'
# An isolation's runtime is there only where its engine is installed.
COUNT='(keys - ["agentsbx-gvisor", "agentsbx-microvm", "agentsbx-wasm"] | length)'

setup() {
    harness_setup
    rm -rf /etc/{docker,containerd,crio} /etc/containers/containers.conf*
    mkdir /etc/{docker,containerd}
    write_policy '{"profiles": {"build": {"allow": ["pkgs.test"]}}}'
}

# as_json FILE: by a full parser of TOML.
as_json() {
    /usr/bin/python3 -c 'import json, sys, tomllib; print(json.dumps(tomllib.load(sys.stdin.buffer)))' <"$1"
}

# refuses ENGINE FILE PIECE...: --apply fails, and the file's folder is as it was.
refuses() {
    cp -a "${2%/*}" before
    run "$AGENTSBX" setup "$1" --apply
    assert_error "${@:3}"
    diff --no-dereference -r before "${2%/*}"
    rm -r before
    [[ ! -e /etc/agentsbx/backups ]]
}

@test "without --apply it prints a runtime for each profile, and changes nothing" {
    local engine files
    files=$(find "$TESTBED/etc")
    for engine in docker podman containerd cri-o kubernetes; do
        run -0 --separate-stderr "$AGENTSBX" setup "$engine"
        assert_contains "$output" agentsbx-{strict,standard,light,minimal,build}
        assert_lacks "$output" agentsbx-off
        assert_contains "$stderr" --apply
    done
    assert_equal "$(find "$TESTBED/etc")" "$files"
}

@test "docker: every setting, the mode, the owner and a link survive, and a repeat changes nothing" {
    echo '{"labels": ["zone=ü"], "shutdown-timeout": 9007199254740993, "runtimes": {"other":
        {"path": "/bin/other"}, "agentsbx": {"path": "/old", "runtimeArgs": ["--debug"]}}}' >real
    cp real original
    chmod 640 real
    chown 12:34 real
    ln -s "$WORK/real" "$DAEMON_JSON"
    run -0 "$AGENTSBX" setup docker --apply
    assert_contains "$output" 'systemctl reload docker' /etc/agentsbx/backups/daemon.json.
    assert_equal "$(stat -c '%a %u:%g' real) $(readlink "$DAEMON_JSON")" "640 12:34 $WORK/real"
    assert_contains "$(<real)" 9007199254740993
    assert_json "$(<real)" '.labels == ["zone=ü"] and .runtimes.other.path == "/bin/other"
        and .runtimes.agentsbx == {path: "'"$(realpath "$AGENTSBX")"'", runtimeArgs: ["--debug"]}'
    run -0 "$AGENTSBX" setup docker --apply
    assert_lines "$DAEMON_JSON is up to date."
    cat /etc/agentsbx/backups/* | cmp - original
    assert_equal "$(stat -c %a /etc/agentsbx/backups/*)" 600
}

@test "docker: a file that cannot be merged or written is left alone" {
    printf '{"debug": true,\n}' >"$DAEMON_JSON"
    refuses docker "$DAEMON_JSON" "$DAEMON_JSON" 'line 2'
    echo '{"runtimes": []}' >"$DAEMON_JSON"
    refuses docker "$DAEMON_JSON" '"runtimes" is an array'
    echo '[]' >"$DAEMON_JSON"
    refuses docker "$DAEMON_JSON" 'an array'
    ln -sf /nowhere "$DAEMON_JSON"
    refuses docker "$DAEMON_JSON" 'follow the link'
    host_mount -t tmpfs -o size=4k tmpfs /etc/docker
    echo '{}' >"$DAEMON_JSON"
    refuses docker "$DAEMON_JSON" unchanged 'no space left'
}

@test "containerd: settings and the built-in runc stay, from any kind of file" {
    local file
    containerd config default | sed 's/SystemdCgroup = false/SystemdCgroup = true/' >full
    printf '%s\n%s\n%s' 'version = 2 # mine' "[$CRI]" 'sandbox_image = "my/pause"' >short
    for file in missing full short; do
        [[ $file == missing ]] || cp "$file" "$CONTAINERD_TOML"
        run -0 "$AGENTSBX" setup containerd --apply
        assert_contains "$output" 'systemctl restart containerd'
        [[ $file == missing ]] || cmp --bytes "$(wc -c <"$file")" "$file" "$CONTAINERD_TOML"
        containerd config dump >effective
        assert_json "$(as_json effective)" '.plugins["io.containerd.grpc.v1.cri"].containerd.runtimes
            | .runc.runtime_type == "io.containerd.runc.v2" and '"$COUNT"' == 7 and (.["agentsbx-build"]
            | .pod_annotations == ["io.agentsbx.*"]
              and .options.BinaryName == "/etc/agentsbx/runtimes/agentsbx-build"
              and .options.SystemdCgroup == ("'"$file"'" == "full"))'
        run -0 "$AGENTSBX" setup containerd --apply
        assert_contains "$output" 'up to date'
    done
    assert_contains "$(<effective)" my/pause
}

@test "containerd: a new profile is added, and edits to an earlier one stay" {
    "$AGENTSBX" setup containerd --apply
    echo '    IoUid = 7' >>"$CONTAINERD_TOML"
    write_policy '{"profiles": {"web": {}}}'
    "$AGENTSBX" setup containerd --apply
    assert_contains "$(containerd config dump)" runtimes.agentsbx-{web,build} 'IoUid = 7'
    [[ /etc/agentsbx/runtimes/agentsbx-web -ef $AGENTSBX ]]
}

@test "containerd: a file that it would misread is left alone" {
    echo 'disabled_plugins = ["cri"]' >"$CONTAINERD_TOML"
    refuses containerd "$CONTAINERD_TOML" 'version = 2'
    printf 'version = 2\n[broken\n' >"$CONTAINERD_TOML"
    refuses containerd "$CONTAINERD_TOML" TOML
    printf '%s\n' 'version = 2' 'imports = ["/etc/containerd/cri.toml"]' >"$CONTAINERD_TOML"
    printf '%s\n' 'version = 2' "[$CRI]" 'sandbox_image = "my/pause"' >/etc/containerd/cri.toml
    refuses containerd "$CONTAINERD_TOML" imports --config
    "$AGENTSBX" setup containerd --apply --config /etc/containerd/cri.toml
    assert_contains "$(containerd config dump)" my/pause runtimes.agentsbx-build runtimes.runc
}

@test "podman and cri-o get one drop-in file, whose backup is kept out of their folders" {
    local dropin=/etc/crio/crio.conf.d/50-agentsbx.conf
    "$AGENTSBX" setup podman --apply
    assert_json "$(as_json /etc/containers/containers.conf.d/50-agentsbx.conf)" \
        '.engine | keys == ["runtimes"] and (.runtimes | '"$COUNT"') == 6'
    install -D /dev/stdin "$dropin" <<<'# edited'
    run -0 "$AGENTSBX" setup cri-o --apply
    assert_contains "$output" 'systemctl restart crio'
    assert_equal "$(ls -A "${dropin%/*}") $(cat /etc/agentsbx/backups/*)" "${dropin##*/} # edited"
    [[ $(as_json "$dropin" | jq -r '.crio.runtime.runtimes["agentsbx-build"].runtime_path') -ef $AGENTSBX ]]
}

@test "cri-o's runtimes get the default one's conmon, or nothing is written" {
    local folder=/etc/crio/crio.conf.d
    install -D /bin/true libexec/conmon
    mkdir -p "$folder"
    printf '[crio.runtime]\ndefault_runtime = "crun"\n' >/etc/crio/crio.conf
    printf '%s\r\n' $'\xef\xbb\xbf[crio.runtime]' 'default_runtime = "mine" # not crun' \
        '[crio.runtime.runtimes.crun]' 'monitor_path = "/bin/false"' '[crio.runtime.runtimes.mine]' \
        "monitor_path = '$WORK/libexec/conmon'" 'monitor_cgroup = "pod"' >"$folder/10-crio.conf"
    "$AGENTSBX" setup cri-o --apply
    assert_json "$(as_json "$folder/50-agentsbx.conf")" '[.crio.runtime.runtimes[]
        | [.monitor_path, .monitor_cgroup]] | unique == [["'"$WORK"'/libexec/conmon", "pod"]]'
    rm libexec/conmon "$folder/50-agentsbx.conf"
    refuses cri-o "$folder/50-agentsbx.conf" 'would not start' "$WORK/libexec/conmon" runtimes.mine
}

@test "an ordinary user sets up their own Docker and Podman, and is sent to root for the rest" {
    local user=(setpriv --reuid 1234 --regid 1234 --clear-groups env XDG_CONFIG_HOME="$WORK/a \"b")
    install -d -o 1234 'a "b'
    cp "$AGENTSBX" agentsbx
    run -0 "${user[@]}" ./agentsbx setup docker --apply
    assert_contains "$output" 'systemctl --user' "$WORK/a \"b/docker/daemon.json"
    "${user[@]}" ./agentsbx setup podman --apply
    [[ $(as_json 'a "b'/containers/*.d/*.conf | jq -r '.engine.runtimes.agentsbx[0]') -ef agentsbx ]]
    run "${user[@]}" ./agentsbx setup containerd --apply
    assert_error sudo
}

@test "podman is told of a user's unusual XDG folders, but a list of the user's own is not replaced" {
    local user=(setpriv --reuid 1234 --regid 1234 --clear-groups env HOME="$WORK/home")
    install -d -o 1234 home home/.config home/.config/containers
    cp "$AGENTSBX" agentsbx
    run -0 "${user[@]}" XDG_STATE_HOME="$WORK/home/.local/state" ./agentsbx setup podman
    assert_lacks "$output" conmon_env_vars
    "${user[@]}" XDG_STATE_HOME=/moved ./agentsbx setup podman >dropin
    assert_json "$(as_json dropin)" '.engine.conmon_env_vars[1:] == ["XDG_STATE_HOME=/moved"]'

    printf '[engine]\nconmon_env_vars = ["A=1"]\n' >home/.config/containers/containers.conf
    run "${user[@]}" XDG_STATE_HOME=/moved ./agentsbx setup podman --apply
    assert_error 'add "XDG_STATE_HOME=/moved" to conmon_env_vars'
    sed -i 's|"A=1"|&, "XDG_STATE_HOME=/moved"|' home/.config/containers/containers.conf
    run -0 "${user[@]}" XDG_STATE_HOME=/moved ./agentsbx setup podman
    assert_lacks "$output" conmon_env_vars
}

@test "mistakes on the command line or in the policy file are named" {
    run "$AGENTSBX" setup dokcer
    assert_error dokcer 'docker, podman'
    run "$AGENTSBX" --set timeout=1s setup docker
    assert_error --set profile
    run "$AGENTSBX" setup docker --config "$WORK"
    assert_error 'not a regular file'
    write_policy '{"profiles": {"build": {"timeuot": "1s"}}}'
    refuses docker "$DAEMON_JSON" timeuot
}

@test "contrib's RuntimeClasses are what setup prints" {
    rm "$POLICY_FILE"
    "$AGENTSBX" setup kubernetes |
        diff - <(grep -v '^#' "$BATS_TEST_DIRNAME/../../contrib/kubernetes/runtimeclasses.yaml")
}
