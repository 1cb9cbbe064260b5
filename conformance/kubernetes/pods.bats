# What a pod can reach, and what its annotations and limits do.
# shellcheck disable=SC2016,SC2154 # the container's variables; bats' run sets stderr

load cluster

setup_file() {
    start_cluster '{"profiles": {
        "build": {"allow": ["allowed.example:8080"]}, "web": {"ingress": [8080]},
        "shop": {"allow-private": ["db.default.svc.cluster.local:5432"]}}}'
}

@test "a pod's containers share loopback and have no other network" {
    background ip netns exec remote payload greet "$REMOTE_ADDRESS" 8081 remote >remote.log
    start_pod plain 'exec payload idle' 'del(.spec.runtimeClassName)'
    start_pod pair 'exec payload idle' \
        '.spec.containers += [container("server"; "exec payload greet 0.0.0.0 8080 hello")]'
    await_log pair ready server
    await text remote.log ready
    run -0 kubectl exec plain -- payload visit "$REMOTE_ADDRESS" 8081
    run -0 kubectl exec pair -c main -- sh -c "ls /sys/class/net; payload visit 127.0.0.1 8080
        ! payload visit $REMOTE_ADDRESS 8081"
    assert_lines lo hello ENETUNREACH
    run ! payload visit "$(pod_field pair .status.podIP)" 8080
    assert_lines ECONNREFUSED
}

@test "allow from a profile reaches that name, through the pod's DNS, and no other" {
    background ip netns exec remote dnsmasq --no-daemon --conf-file=/dev/null --no-resolv \
        --local=/example/ --host-record={allowed,other}".example,$REMOTE_ADDRESS" 2>dns.log
    background ip netns exec remote payload greet "$REMOTE_ADDRESS" 8080 hello >remote.log
    start_pod builder 'exec payload idle' '.spec += {runtimeClassName: "agentsbx-build",
        dnsPolicy: "None", dnsConfig: {nameservers: ["'"$REMOTE_ADDRESS"'"]}}'
    await text dns.log started
    await text remote.log ready
    run -0 kubectl exec builder -- nc allowed.example 8080 -e sh -c 'cat >&2'
    assert_lines hello
    run ! kubectl exec builder -- nc other.example 8080
    assert_contains "$output" 'agentsbx: ' other.example
}

# The zeros keep kube-proxy from changing the machine's own settings.
@test "allow-private reaches a Service by its name, and no other Service" {
    background kube-proxy --kubeconfig "$KUBECONFIG" --hostname-override node --masquerade-all \
        --conntrack-max-per-core 0 --conntrack-tcp-timeout-established 0 \
        --conntrack-tcp-timeout-close-wait 0 --oom-score-adj 0 \
        --iptables-localhost-nodeports=false --v 4 2>proxy.log
    start_pod db 'exec payload greet 0.0.0.0 8080 hello' \
        'del(.spec.runtimeClassName) | .metadata.labels.app = "db"'
    await_log db ready
    kubectl expose pod db --name cache --port 5432 --target-port 8080
    kubectl expose pod db --name db --port 5432 --target-port 8080
    printf '%s\n' 'cluster.local {' 'bind 192.0.2.1' 'kubernetes {' "kubeconfig $KUBECONFIG test" '}' '}' >Corefile
    background coredns >dns.log 2>&1
    start_pod shopper 'exec payload idle' '.spec += {runtimeClassName: "agentsbx-shop", dnsPolicy: "None",
        dnsConfig: {nameservers: ["192.0.2.1"], options: [{name: "ndots", value: "5"}],
                    searches: ["default.svc.cluster.local", "svc.cluster.local", "cluster.local"]}}'
    await text dns.log CoreDNS-
    await text proxy.log 'numServices=3 numEndpoints=2'
    for name in db db.default db.default.svc.cluster.local; do
        run -0 kubectl exec shopper -- nc "$name" 5432 -e sh -c 'cat >&2'
        assert_lines hello
    done
    run ! kubectl exec shopper -- nc cache 5432
    assert_contains "$output" 'agentsbx: refused cache'
    address=$(kubectl get service db --output 'jsonpath={.spec.clusterIP}')
    run ! kubectl exec shopper -- nc "$address" 5432 -e sh -c 'cat >&2; false'
    assert_contains "$output" "agentsbx: refused $address:5432"
}

@test "ingress makes a TCP probe and port-forward work" {
    create_pod web 'mkfifo /tmp/go; echo waiting; cat /tmp/go; exec payload greet 0.0.0.0 8080 hi' \
        '.spec.runtimeClassName = "agentsbx-web"
        | main.readinessProbe = {tcpSocket: {port: 8080}, periodSeconds: 1}'
    wait_for_field web .status.phase Running
    await_log web waiting
    kubectl exec web -- sh -c ': >/tmp/go'
    wait_for pod/web condition=Ready
    await_log web ready
    background command kubectl port-forward web 18080:8080 >forward.log
    await text forward.log Forwarding
    run -0 payload visit 127.0.0.1 18080
    assert_lines hi
}

@test "annotations tighten the policy, and the pause container outlives the deadline" {
    create_pod brief 'exec payload idle' 'ask("timeout"; "1s")'
    wait_for_field brief .status.phase Failed
    assert_equal "$(pod_field brief '.status.containerStatuses[0].state.terminated.exitCode')" 124
    run -0 ctr --namespace k8s.io containers list --quiet \
        'labels."io.kubernetes.pod.name"==brief,labels."io.cri-containerd.kind"==sandbox'
    assert_equal "${#lines[@]}" 1
    assert_json "$("$AGENTSBX" result "$output")" '.wallSeconds > 1 and .reason != "timeout"'
}

@test "an annotation beyond the ceiling fails, with the reason in the pod's status" {
    create_pod greedy true 'ask("network"; "engine")'
    wait_for_field greedy .status.phase Failed
    assert_contains "$(pod_field greedy '.status.containerStatuses[0].state.terminated.message')" \
        network ceiling
}

@test "kubectl logs is capped, and whole after a burst" {
    create_pod loud 'seq 1000000' 'ask("output"; "100k") | ask("output-tail"; "1k")'
    create_pod burst 'seq 150000'
    wait_for_field loud .status.phase Succeeded
    wait_for_field burst .status.phase Succeeded
    assert_equal "$(kubectl logs burst | md5sum)" "$(seq 150000 | md5sum)"
    kubectl logs loud | grep -v '^agentsbx: ' >log
    seq 1000000 >all
    cmp --bytes $((100 << 10)) log all
    cmp <(tail -c 1024 log) <(tail -c 1024 all)
    grep -Fx "[agentsbx: $(($(wc -c <all) - (101 << 10))) bytes dropped]" log
    (($(wc -c <log) < 102 << 10))
}

@test "a Job that a limit stops shows why in kubectl describe" {
    local limit
    for limit in 'timeout 1s exec payload idle' 'memory 32m exec tail /dev/zero'; do
        read -r key value script <<<"$limit"
        pod_json "$key" "$script" "ask(\"$key\"; \"$value\")"' | {apiVersion: "batch/v1",
            kind: "Job", metadata: {name: .metadata.name},
            spec: {backoffLimit: 0, template: {metadata, spec}}}' | kubectl create --filename -
    done
    for key in timeout memory; do
        wait_for "job/$key" condition=Failed
        assert_matches "$(kubectl describe pod --selector "job-name=$key" | grep Message:)" \
            "agentsbx: .*$key"
    done
}

@test "a pod of the class agentsbx-gvisor has gVisor's kernel, one loopback and the policy" {
    start_pod guest 'exec payload idle' '.spec.runtimeClassName = "agentsbx-gvisor"
        | ask("exec-timeout"; "5s")
        | .spec.containers += [container("server"; "exec payload greet 0.0.0.0 8080 hello")]'
    await_log guest ready server
    run -0 kubectl exec guest -c main -- sh -c "uname -r; payload visit 127.0.0.1 8080
        ! payload visit $REMOTE_ADDRESS 8081"
    assert_lines 4.4.0 hello ENETUNREACH
    run -124 kubectl exec guest -c main -- sleep 600
    assert_json "$(pod_record guest --execs)" '.[-1] | .reason == "timeout" and .isolation == "gvisor"'
}
