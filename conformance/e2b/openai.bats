# The sandbox client of OpenAI's Agents SDK, which drives npm's e2b. No model is called.
# bats file_tags=own

load ../lib/harness
load server

@test "the Agents SDK fills a workspace, runs, edits, uses a terminal, and carries the work over" {
    start_server
    OPENAI_AGENTS_DISABLE_TRACING=1 sdk <<'JS'
import { Manifest } from '@openai/agents/sandbox'
import { E2BSandboxClient } from '@openai/agents-extensions/sandbox/e2b'
const manifest = new Manifest({
    entries: { 'src/sum.py': { type: 'file', content: 'print(6 + 7)\n' } },
    environment: { NOTE: 'from the manifest' },
})
const client = new E2BSandboxClient()
const session = await client.create(manifest)
assert.match(await session.execCommand({ cmd: 'python3 src/sum.py; echo $NOTE; exit 3' }), /code 3.*13\nfrom the manifest/s)
await session.createEditor().updateFile({ type: 'update_file', path: 'src/sum.py', diff: '@@\n-print(6 + 7)\n+print(6 * 7)\n' })
assert.equal(Buffer.from(await session.readFile({ path: 'src/sum.py' })).toString(), 'print(6 * 7)\n')

const started = await session.execCommand({ cmd: 'read x; echo got-$x', tty: true, yieldTimeMs: 250 })
const sessionId = Number(started.match(/session ID (\d+)/)[1])
assert.match(await session.writeStdin({ sessionId, chars: 'it\nexit\n', yieldTimeMs: 30000 }), /got-it/)

const archive = await session.persistWorkspace()
await session.close()
assert.equal(await session.running(), false)
const next = await client.create(new Manifest())
await next.hydrateWorkspace(archive)
assert.match(await next.execCommand({ cmd: 'python3 src/sum.py' }), /42/)
await next.close()
assert.deepEqual(await Sandbox.list().nextItems(), [])
JS
}
