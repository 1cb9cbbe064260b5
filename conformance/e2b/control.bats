# `serve`: the life of a sandbox, through npm's e2b.
# bats file_tags=own

load ../lib/harness
load server

@test "create, inspect, connect, timeout and kill" {
    SBX_FLAGS=(--set memory=300m --set cpus=1)
    ((EUID == 0)) || SBX_FLAGS=()
    start_server -e FROM_OPERATOR=yes
    assert_equal "$(<exports)" "export E2B_API_URL='$E2B_API_URL'
export E2B_SANDBOX_URL='$E2B_API_URL'
export E2B_API_KEY=$(<"$DATA_FOLDER/e2b/key")"
    sdk <<'END'
const text = '--rw / $(id) "é"\n-e X'
const made = await Sandbox.create({ envs: { TEXT: text }, metadata: { 'a=b': text }, timeoutMs: 90_000 })
const left = async () => Math.round(((await made.getInfo()).endAt - Date.now()) / 30_000) * 30
const info = await made.getInfo()
assert.deepEqual([info.state, info.templateId, info.metadata], ['running', 'base', { 'a=b': text }])
assert.deepEqual([info.memoryMB, info.cpuCount], process.getuid() ? [2048, 2] : [300, 1])
assert.equal(await left(), 90)

const again = await Sandbox.connect(made.sandboxId, { timeoutMs: 1000 })
assert.equal(await left(), 90)
assert.equal(await sh(again, 'touch mine; echo "$PWD $FROM_OPERATOR $TEXT"'), `/home/user yes ${text}`)
await Sandbox.connect(made.sandboxId, { timeoutMs: 600_000 })
assert.equal(await left(), 600)
await made.setTimeout(120_000)
assert.equal(await left(), 120)

const other = await Sandbox.create()
assert.equal(await sh(other, 'ls; echo "[$TEXT]"'), '[]')
await assert.rejects(other.getMetrics(), /501: agentsbx does not implement GET/)
await assert.rejects(Sandbox.create('missing'), /template "missing" was not found.*--template/)
await other.kill()

assert.equal(await made.isRunning(), true)
assert.equal(await Sandbox.kill(made.sandboxId), true)
assert.equal(await made.isRunning(), false)
assert.equal(await Sandbox.kill(made.sandboxId), false)
await assert.rejects(Sandbox.connect(made.sandboxId), e2b.SandboxNotFoundError)
await assert.rejects(made.setTimeout(1000), e2b.SandboxNotFoundError)
END
    assert_equal "$(sbx list --quiet)" ''
    assert_equal "$(find "$DATA_FOLDER"/e2b/*/sandboxes -mindepth 1)" ''
}

@test "list filters, orders and pages" {
    start_server
    sdk <<'END'
const odd = 'a&b=c %41+é'
const ids = []
for (const metadata of [{ n: '0', [odd]: odd }, { n: '1', team: 'x' }, { n: '2', team: 'x' }])
    ids.push((await Sandbox.create(metadata.n == 2 ? 'code-interpreter-v1' : 'base', { metadata })).sandboxId)
await Sandbox.pause(ids[1], { keepMemory: false })

async function pages(options) {
    const all = []
    for (const list = Sandbox.list(options); list.hasNext;)
        all.push((await list.nextItems()).map(item => ids.indexOf(item.sandboxId)).join(''))
    return all.join(' ')
}
assert.equal(await pages(), '210')
assert.equal(await pages({ limit: 2 }), '21 0')
assert.equal(await pages({ limit: 1, order: 'asc' }), '0 1 2')
assert.equal(await pages({ query: { metadata: { [odd]: odd } } }), '0')
assert.equal(await pages({ query: { metadata: { team: 'x', n: '2' } } }), '2')
assert.equal(await pages({ query: { metadata: { team: 'y' } } }), '')
assert.equal(await pages({ query: { state: ['paused'] } }), '1')
assert.equal(await pages({ query: { state: ['running'] } }), '20')
assert.equal(await pages({ query: { state: ['running', 'paused'], template: 'base' } }), '10')
assert.equal(await pages({ query: { startedAfter: (await Sandbox.getInfo(ids[1])).startedAt } }), '21')

const list = Sandbox.list({ limit: 1 })
await Sandbox.kill((await list.nextItems())[0].sandboxId)
assert.equal((await list.nextItems())[0].sandboxId, ids[1])
END
    api GET /sandboxes
    assert_json "$BODY" 'map(.metadata.n) == ["0"] and (.[0] | has("envdAccessToken") | not)'
    sbx delete --force "$(jq -r '.[0].clientID' <<<"$BODY")"
    api GET /sandboxes
    assert_json "$BODY" '. == []'
}

@test "snapshots and forks have the files and variables, and go their own ways" {
    start_server
    sdk <<'END'
const parent = await Sandbox.create({ envs: { A: 'parent', B: 'parent' } })
await sh(parent, 'echo one >note')
const plain = await parent.createSnapshot()
await parent.createSnapshot({ name: 'step' })
await sh(parent, 'echo two >note')
const named = await parent.createSnapshot({ name: 'step' })
assert.deepEqual(named, { snapshotId: 'step:default', names: ['step:default'] })
await assert.rejects(parent.createSnapshot({ name: '../up' }), /name: use up to/)
await assert.rejects(parent.createSnapshot({ name: 'base' }), /is a template/)

const [left, right] = await parent.fork({ count: 2 })
await sh(left, 'echo left >note')
assert.deepEqual(await Promise.all([parent, left, right].map(one => sh(one, 'echo $A $(cat note)'))),
    ['parent two', 'parent left', 'parent two'])
await parent.kill()

const ids = async options => (await Sandbox.listSnapshots(options).nextItems()).map(one => one.snapshotId)
assert.deepEqual(await ids({ sandboxId: parent.sandboxId }), [named.snapshotId, plain.snapshotId])
assert.deepEqual(await ids({ sandboxId: left.sandboxId }), [])
assert.deepEqual(await ids({ name: 'step' }), [named.snapshotId])
const first = await Sandbox.create(plain.snapshotId, { envs: { B: 'own' } })
assert.equal(await Sandbox.deleteSnapshot(plain.snapshotId), true)
assert.equal(await Sandbox.deleteSnapshot(plain.snapshotId), false)
assert.equal(await sh(first, 'echo $A $B $(cat note)'), 'parent own one')
assert.equal(await sh(await Sandbox.create('step'), 'cat note'), 'two')
END
}

# bats test_tags=cgroup
@test "a pause keeps processes, and the timeout can pause" {
    start_server
    sdk <<'END'
const sandbox = await Sandbox.create()
const { pid } = await sandbox.commands.run('read line; echo got $line', { background: true, stdin: true })
assert.equal(await sandbox.pause(), true)
assert.equal(await sandbox.pause(), false)
assert.equal((await sandbox.getInfo()).state, 'paused')
assert.equal(await sandbox.isRunning(), false)
await assert.rejects(sandbox.fork(), /paused/)
await sandbox.connect()
const command = await sandbox.commands.connect(pid)
await sandbox.commands.sendStdin(pid, 'it\n')
assert.equal((await command.wait()).stdout, 'got it\n')

const sleepy = await Sandbox.create({ lifecycle: { onTimeout: 'pause', autoResume: true } })
await sh(sleepy, 'echo kept >note')
await sleepy.setTimeout(0)
assert.equal((await sleepy.getInfo()).state, 'paused')
assert.equal(await sh(sleepy, 'cat note'), 'kept')
await sleepy.pause()
assert.equal(await Sandbox.kill(sleepy.sandboxId), true)
END
}

# bats test_tags=cgroupfs
@test "a user with no cgroup is told how to pause, and a pause at the timeout works for all" {
    start_server
    create '{"autoPause": true}'
    sbx exec "$ID" sh -c 'echo kept >note'
    if ((EUID != 0)); then
        api POST "/sandboxes/$SANDBOX/pause"
        assert_answer 500 'keepMemory: false'
    fi
    api POST "/sandboxes/$SANDBOX/timeout" '{"timeout": 0}'
    api POST "/sandboxes/$SANDBOX/connect"
    assert_answer 201
    assert_equal "$(sbx exec "$ID" cat note)" kept
}

# bats test_tags=root,criu
@test "a fork has its parent's processes where CRIU works, and the log says where it has not" {
    start_server
    create
    sbx exec "$ID" sh -c 'mkfifo in out; setsid sh -c "read l <in; echo got \$l >out" </dev/null >/dev/null 2>&1 &'
    api POST "/sandboxes/$SANDBOX/fork"
    assert_answer 201
    child=$(jq -r '.[0].sandbox.clientID' <<<"$BODY")
    if sbx snapshot "$ID" probe; then
        assert_equal "$(sbx exec "$child" sh -c 'echo it >in; cat out')" 'got it'
    else
        assert_contains "$(<log)" 'has its files and no processes'
        assert_equal "$(sbx exec "$child" ls | xargs)" 'in out'
    fi
}

@test "a pause of files alone leaves no process, and outlasts the server" {
    start_server
    create
    sbx exec "$ID" sh -c 'echo kept >note'
    api POST "/sandboxes/$SANDBOX/pause" '{"memory": false}'
    assert_answer 204
    assert_equal "$(sbx list --quiet)" ''
    kill "$SERVER" && wait "$SERVER"
    assert_no_process_left

    start_server
    api POST "/v2/sandboxes/$SANDBOX/connect"
    assert_answer 201 "$TOKEN"
    assert_equal "$(sbx exec "$ID" cat note)" kept
}

pid_of() {
    sbx state "$1" | jq .pid
}

@test "sandboxes outlive the server, and end at their timeouts with it or without" {
    start_server
    create && short=$SANDBOX short_pid=$(pid_of "$ID")
    create '{"envVars": {"A": "stored"}}'
    sbx exec "$ID" sh -c 'echo kept >note'
    api POST "/sandboxes/$short/timeout" '{"timeout": 1}'
    kill -KILL "$SERVER"
    await exit "$SERVER" "$short_pid"

    start_server
    SANDBOX=$SANDBOX sdk <<'END'
assert.deepEqual((await Sandbox.list().nextItems()).map(one => one.sandboxId), [process.env.SANDBOX])
assert.equal(await sh(await Sandbox.connect(process.env.SANDBOX), 'echo $A $(cat note)'), 'stored kept')
END
    long_pid=$(pid_of "$ID")
    api POST "/sandboxes/$SANDBOX/timeout" '{"timeout": 1}'
    await exit "$long_pid"
    api GET "/sandboxes/$SANDBOX"
    assert_answer 404
}

# bats test_tags=cgroup
@test "under strict the SDK's defaults work, in a folder that it may write" {
    PROFILE=strict
    start_server
    sdk <<'END'
const sandbox = await Sandbox.create({ timeoutMs: 300_000 })
await sandbox.files.write('note', 'one')
assert.equal(await sh(sandbox, 'touch other; echo $PWD $(cat note)'), '/tmp one')
await assert.rejects(sandbox.fork(), /no ephemeral root/)
END
}

@test "a template is an image that the operator listed" {
    tar -C "$TESTBED/bundle/rootfs" --owner=0 --group=0 -cf base.tar .
    "$BATS_TEST_DIRNAME/../images/make-image" layout base.tar 'file note text=image' >/dev/null
    start_server --template "tiny=oci:$WORK/layout"
    create '{"templateID": "tiny"}'
    assert_equal "$(sbx exec "$ID" cat /note)" image
    for name in "oci:$WORK/layout" "$WORK/layout" --rootfs=/ ../tiny; do
        api POST /sandboxes "{\"templateID\": \"$name\"}"
        assert_answer 404 'one of base, tiny'
    done
}

@test "leases of version 1 open whole, and a newer one is left alone" {
    start_server
    store=$(echo "$DATA_FOLDER"/e2b/*/)
    kill "$SERVER" && wait "$SERVER"
    cp -r "$BATS_TEST_DIRNAME"/version-1/* "$store"
    mkdir "$store/sandboxes/ffffffffffff"
    echo '{"version": 2}' >"$store/sandboxes/ffffffffffff/lease.json"

    start_server
    assert_contains "$(<log)" 'ffffffffffff/lease.json: its version is not 1'
    [[ -e $store/sandboxes/ffffffffffff/lease.json ]]
    api GET "/sandboxes/$(jq -r .id "$BATS_TEST_DIRNAME"/version-1/sandboxes/*/lease.json)"
    assert_json "$BODY" '.state == "paused" and .metadata == {user: "one"} and .templateID == "base"
        and .allowInternetAccess == false and .lifecycle == {onTimeout: "pause", autoResume: true}
        and (.startedAt | startswith("2026-12-29T")) and (.envdAccessToken | length) == 48'
    api GET /snapshots
    assert_json "$BODY" 'map(.snapshotID) == ["step:default"]'
}
