# Commands and terminals, through npm's e2b.
# bats file_tags=own

load ../lib/harness
load server

@test "a command has its streams, exit code, variables and directory" {
    start_server
    sdk <<'JS'
const box = await Sandbox.create({ envs: { A: 'sandbox', B: 'sandbox' } })
const { commands } = box
const failed = await commands.run('echo out; echo é >&2; exit 3').catch((error) => error)
assert(failed instanceof e2b.CommandExitError)
assert.deepEqual([failed.exitCode, failed.stdout, failed.stderr], [3, 'out\n', 'é\n'])

const envs = { B: '--two\nlines "#$x', EMPTY: '' }
const shown = await commands.run('printf "%s|" "$A" "$B" "${EMPTY-unset}" "$PWD"', { envs, cwd: '/usr' })
assert.equal(shown.stdout, `sandbox|${envs.B}||/usr|`)
assert.equal(await sh(box, 'mkdir -- -d; echo $B $PWD'), 'sandbox /home/user')
for (const cwd of ['-d', '~/-d'])
    assert.equal((await commands.run('pwd', { cwd })).stdout, '/home/user/-d\n')
await assert.rejects(commands.run('true', { cwd: '/missing' }), { name: 'InvalidArgumentError', message: /missing/ })
await assert.rejects(commands.run('true', { envs: { 'A=B': 'c' } }), /not a variable's name/)
assert.equal(await sh(box, 'cat; echo no input'), 'no input')

const numbers = Array.from({ length: 100000 }, (_, i) => i + 1).join('\n')
assert.equal(await sh(box, 'seq 100000'), numbers)
const all = await Promise.all(Array.from({ length: 8 }, (_, i) => sh(box, `echo ${i}`)))
assert.equal(all.join(''), '01234567')
JS
}

@test "the policy caps, redacts and ends a command, and a client stays under its ceilings" {
    SBX_FLAGS=(--set output=1k --set output-tail=10 --set exec-timeout=2s)
    start_server
    sdk <<'JS'
const box = await Sandbox.create({ envs: { API_KEY: 'Zx81-hidden-value-77' } })
assert.equal(await sh(box, 'echo $API_KEY'), '*'.repeat(20))
await assert.rejects(box.commands.run('seq 10000'), { exitCode: 123, stdout: /bytes dropped/, stderr: /output=1KiB/ })
await assert.rejects(box.commands.run('true', { envs: { AGENTSBX_OUTPUT: '1g' } }), /output/)
await assert.rejects(box.commands.run('true', { envs: { AGENTSBX_EXEC_TIMEOUT: 'none' } }), /ceiling of 2s/)
await assert.rejects(box.commands.run('echo ran; sleep 50', { timeoutMs: 0 }),
    { exitCode: 124, stdout: 'ran\n', stderr: /exec-timeout/ })
JS
}

@test "a command's variables are in no process's arguments on the host" {
    start_server
    sdk <<'JS'
import { execFileSync } from 'node:child_process'
const box = await Sandbox.create()
const value = `value-${Math.random()}`
const job = await box.commands.run('read; echo $NOTE', { background: true, stdin: true, envs: { NOTE: value } })
const processes = execFileSync('ps', ['-eww', '-o', 'args']).toString()
assert(processes.includes('read; echo $NOTE') && !processes.includes(value))
await box.commands.sendStdin(job.pid, '\n')
assert.equal((await job.wait()).stdout, `${value}\n`)
JS
}

@test "a background command takes input, is listed, and is killed with its children" {
    start_server
    sdk <<'JS'
import { createHash, randomBytes } from 'node:crypto'
const box = await Sandbox.create()
const { commands } = box
const hashing = await commands.run('echo $$; sha256sum', { background: true, stdin: true, envs: { X: 'y' } })
const [listed] = await commands.list()
assert.deepEqual(listed, { pid: hashing.pid, cmd: '/bin/bash', args: ['-l', '-c', 'echo $$; sha256sum'], envs: { X: 'y' } })
const bytes = randomBytes(3 << 20)
await commands.sendStdin(hashing.pid, bytes)
await commands.closeStdin(hashing.pid)
assert.equal((await hashing.wait()).stdout, `${hashing.pid}\n${createHash('sha256').update(bytes).digest('hex')}  -\n`)
await assert.rejects(commands.sendStdin(hashing.pid, 'late'), e2b.NotFoundError)

const printed = {}
printed.promise = new Promise((resolve) => (printed.resolve = resolve))
const server = await commands.run('setsid sleep 50 & echo $!; wait', { background: true, onStdout: printed.resolve })
const child = (await printed.promise).trim()
await assert.rejects(commands.sendStdin(server.pid, 'x'), /stdin: true/)
assert.equal(await commands.kill(server.pid), true)
assert.deepEqual(await commands.list(), [])
await assert.rejects(server.wait(), { exitCode: 137 })
assert.equal(await sh(box, `kill -0 ${server.pid} || grep -s sleeping /proc/${child}/status || echo gone`), 'gone')
assert.equal(await commands.kill(server.pid), false)

const left = await sh(box, 'sleep 500 & echo $!')
assert.equal(await sh(box, `kill ${left} && echo lived on`), 'lived on')
JS
}

@test "timeoutMs ends a command, and a killed sandbox ends its streams" {
    start_server
    sdk <<'JS'
const box = await Sandbox.create()
await assert.rejects(box.commands.run('touch began; exec flock lock sleep 50', { timeoutMs: 1500 }), e2b.TimeoutError)
assert.equal(await sh(box, 'flock -w 20 lock ls began'), 'began')
const job = await box.commands.run('sleep 50', { background: true })
await box.kill()
await assert.rejects(job.wait(), { name: 'TimeoutError', message: /sandbox was killed/ })
JS
}

@test "a command outlives a disconnect and the server, and several clients can attach" {
    start_server
    sdk >ids <<'JS'
const box = await Sandbox.create()
const job = await box.commands.run('read line; echo "got $line"', { background: true, stdin: true })
await job.disconnect()
console.log(box.sandboxId, job.pid)
JS
    kill -KILL "$SERVER"
    wait "$SERVER" || true
    start_server
    read -r BOX JOB <ids
    export BOX JOB
    sdk <<'JS'
const { commands } = await Sandbox.connect(process.env.BOX)
const pid = Number(process.env.JOB)
const listeners = [await commands.connect(pid), await commands.connect(pid)]
await commands.sendStdin(pid, 'this\n')
for (const listener of listeners) assert.equal((await listener.wait()).stdout, 'got this\n')
JS
}

@test "a terminal has its size, is resized, takes Ctrl-C, and can be attached again" {
    start_server
    sdk <<'JS'
const box = await Sandbox.create()
let screen = '', changed = () => {}
const onData = (bytes) => { screen += Buffer.from(bytes); changed() }
const first = await box.pty.create({ cols: 91, rows: 33, onData })
async function type(keys, expected) {
    screen = ''
    await box.pty.sendInput(first.pid, Buffer.from(keys))
    while (!expected.test(screen)) await new Promise((resolve) => (changed = resolve))
}
await type('stty size; echo $TERM\n', /33 91\r\nxterm-256color/)
await first.disconnect()
const second = await box.pty.connect(first.pid, { onData })
await box.pty.resize(first.pid, { cols: 120, rows: 40 })
await type('stty size\n', /40 120/)
await type('sh -c "echo wait$((1+1)); exec sleep 50"\n', /wait2/)
await type('\x03', /\^C/)
await type('echo code$?\n', /code130/)
await box.pty.sendInput(first.pid, Buffer.from('exit 7\n'))
await assert.rejects(second.wait(), { exitCode: 7 })
JS
}

# bats test_tags=root
@test "a client names the user, unless the operator has" {
    start_server
    sdk <<'JS'
const box = await Sandbox.create()
const as = async (user) => (await box.commands.run('echo $(id -u) $USER $HOME $PWD', { user })).stdout
assert.equal(await as('nobody'), '65534 nobody /tmp /tmp\n')
assert.equal(await as('user'), await as(undefined))
await assert.rejects(as('--root'), { name: 'AuthenticationError', message: /no user "--root"/ })
await box.files.write('/tmp/mine', 'x', { user: 'nobody' })
assert.equal((await box.files.getInfo('/tmp/mine')).owner, 'nobody')
await sh(box, 'umask 077; echo x >/tmp/private')
await assert.rejects(box.files.read('/tmp/private', { user: 'nobody' }), /permission denied/)
JS
    kill "$SERVER" && wait "$SERVER"
    start_server --user nobody
    sdk <<'JS'
const box = await Sandbox.create()
assert.equal((await box.commands.run('id -u', { user: 'nobody' })).stdout, '65534\n')
await assert.rejects(box.commands.run('id -u', { user: 'root' }), /fixes the sandbox's user/)
await assert.rejects(box.files.write('/tmp/x', 'x', { user: 'root' }), /fixes the sandbox's user/)
JS
}

@test "a malformed call gets an error, and harms no command that runs" {
    start_server
    sdk <<'JS'
const box = await Sandbox.create()
const frame = (text, flags = 0, size = text.length) =>
    Buffer.concat([Buffer.from([flags, size >>> 24, size >> 16, size >> 8, size]), Buffer.from(text)])
async function call(method, body, type = 'connect+json', more = {}) {
    const headers = { 'E2b-Sandbox-Id': box.sandboxId, 'X-Access-Token': box.envdAccessToken,
        'Content-Type': `application/${type}`, ...more }
    return fetch(`${process.env.E2B_SANDBOX_URL}/process.Process/${method}`, { method: 'POST', headers, body })
}
const answers = async (pattern, ...args) => assert.match(await (await call(...args)).text(), pattern)

const script = 'trap "echo bye; exit 5" TERM; touch trapped; sleep 50 & wait'
const tagged = await call('Start', frame(JSON.stringify({ tag: 't', process: { cmd: 'sh', args: ['-c', script] } })))
const good = '{"process":{"cmd":"true"}}'
await answers(/invalid_argument.*less than its header/, 'Start', 'abc')
await answers(/announces 4294967295/, 'Start', frame(good, 0, -1))
await answers(/announces 26 bytes, but 57/, 'Start', Buffer.concat([frame(good), frame(good)]))
await answers(/uncompressed/, 'Start', frame(good, 1))
await answers(/malformed message/, 'Start', frame('{"process":'))
await answers(/not an object/, 'Start', frame('[]'))
await answers(/cmd is missing/, 'Start', frame('{}'))
await answers(/each of args/, 'Start', frame('{"process":{"cmd":"true","args":[1]}}'))
await answers(/cols must be/, 'Start', frame('{"process":{"cmd":"true"},"pty":{"size":{"cols":-1}}}'))
await answers(/executable file not found/, 'Start', frame('{"process":{"cmd":"--help"}}'))
await answers(/Connect-Timeout-Ms/, 'Start', frame(good), 'connect+json', { 'Connect-Timeout-Ms': 'soon' })
await answers(/unauthenticated/, 'Start', frame(good), 'connect+json', { Authorization: 'Basic !' })
await answers(/415/, 'Start', frame(good), 'connect+proto')
await answers(/501/, 'StreamInput', frame('{}'))
await answers(/not base64/, 'SendInput', '{"process":{"tag":"t"},"input":{"stdin":"*"}}', 'json')
await answers(/no terminal/, 'Update', '{"process":{"tag":"t"},"pty":{}}', 'json')
await answers(/not_found/, 'SendSignal', '{"process":{"tag":"../t"},"signal":9}', 'json')
await answers(/signal must be/, 'SendSignal', '{"process":{"tag":"t"},"signal":[]}', 'json')

assert.equal(await box.files.exists('trapped'), true)
await answers(/^{}/, 'SendSignal', '{"process":{"tag":"t"},"signal":"SIGNAL_SIGTERM"}', 'json')
assert.match(await tagged.text(), new RegExp(`${btoa('bye\n')}.*"exitCode":5`, 's'))
JS
}
