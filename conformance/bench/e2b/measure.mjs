// measure.mjs SERVER-PID [--quick]: a round is a create, one command and a kill.
import assert from 'node:assert/strict'
import { execFileSync } from 'node:child_process'
import { readdirSync, readFileSync } from 'node:fs'
import { Sandbox } from 'e2b'

const [server, quick] = process.argv.slice(2)
const [rounds, together, batches] = quick ? [1, 4, 1] : [21, 100, 10]

async function use(sandbox) {
    assert.equal((await sandbox.commands.run('echo 42')).stdout, '42\n')
}

async function ours() {
    const sandbox = await Sandbox.create()
    await use(sandbox)
    await sandbox.kill()
}

function theirs(network) {
    const docker = (...words) => execFileSync('/usr/bin/docker', words, { encoding: 'utf8' })
    const id = docker('run', '--detach', '--runtime=runc', `--network=${network}`, '--memory=2g',
        '--cpus=2', '--pids-limit=1024', 'bench', '/bin/sleep', '300').trim()
    assert.equal(docker('exec', id, '/bin/sh', '-lc', 'echo 42'), '42\n')
    docker('rm', '--force', id)
}

// All of them exist at one time.
async function batch() {
    const sandboxes = await Promise.all(Array.from({ length: together }, () => Sandbox.create()))
    await Promise.all(sandboxes.map(use))
    await Promise.all(sandboxes.map(sandbox => sandbox.kill()))
}

async function time(work) {
    const began = performance.now()
    await work()
    return performance.now() - began
}

const median = values => values.toSorted((a, b) => a - b)[values.length >> 1]
const read = (pid, file) => readFileSync(`/proc/${pid}/${file}`, 'utf8')

// Of the processes that last: the server, and the one that keeps timeouts.
function footprint() {
    const oldestChild = read(server, `task/${server}/children`).split(' ')[0]
    assert.equal(read(oldestChild, 'comm'), 'agentsbx-expiry\n')
    const sum = measure => measure(server) + measure(oldestChild)
    return {
        memory: sum(pid => Number(read(pid, 'status').match(/RssAnon:\s*(\d+)/)[1])),
        descriptors: sum(pid => readdirSync(`/proc/${pid}/fd`).length),
    }
}

const samples = { ours: [], bridge: [], none: [], each: [] }
for (let round = 0; round < rounds; round++) {
    samples.ours.push(await time(ours))
    for (const network of ['bridge', 'none'])
        samples[network].push(await time(() => theirs(network)))
}
await Sandbox.list().nextItems()
const before = footprint()
for (let round = 0; round < batches; round++)
    samples.each.push(await time(batch) / together)
await Sandbox.list().nextItems()
const after = footprint()

const [alone, docker, offline, each] = Object.values(samples).map(median)
const ms = value => `${value.toFixed(1)} ms`
console.log(`| Medians | Time | Against | Ratio | At most |
|---|--:|--:|--:|--:|
| Create, one command and kill, against Docker with runc | ${ms(alone)} | ${ms(docker)} | ${(alone / docker).toFixed(2)} | 0.15 |
| The same, against Docker with \`--network=none\` | ${ms(alone)} | ${ms(offline)} | ${(alone / offline).toFixed(2)} | |
| Each of ${together} at once, against one alone | ${ms(each)} | ${ms(alone)} | ${(each / alone).toFixed(2)} | 1.5 |

Over ${together * batches} sandboxes: ${before.memory} to ${after.memory} KiB, and ${before.descriptors} to ${after.descriptors} descriptors.`)

const flat = after.memory <= before.memory + 256 && after.descriptors <= before.descriptors
if (!quick && !(flat && alone <= 0.15 * docker && each <= 1.5 * alone)) {
    console.log('MISSED')
    process.exit(1)
}
