# Files, through npm's e2b.
# bats file_tags=own

load ../lib/harness
load server

@test "a file arrives whole both ways, in each kind of upload, past the cap and the redactor" {
    SBX_FLAGS=(--set output=1k)
    start_server
    sdk <<'JS'
import { createHash, randomBytes } from 'node:crypto'
const secret = 'Zx81-hidden-value-77'
const box = await Sandbox.create({ envs: { API_KEY: secret } })
const { files } = box
await sh(box, 'true')
const bytes = Buffer.concat([randomBytes(5 << 20), Buffer.from(`${secret}\r\n--\r\n`)])
const hash = createHash('sha256').update(bytes).digest('hex')
for (const options of [{}, { useOctetStream: true }, { gzip: true }]) {
    const info = await files.write('new/big', new Blob([bytes]), options)
    assert.deepEqual([info.name, info.type, info.path], ['big', 'file', '/home/user/new/big'])
    assert(bytes.equals(await files.read('new/big', { format: 'bytes' })))
    assert.equal(await sh(box, 'sha256sum <new/big; rm -r new'), `${hash}  -`)
}
await files.write('streamed', new Blob([bytes]).stream())
assert.equal((await files.getInfo('streamed')).size, bytes.length)

const names = ['-n', 'a "b"; c=d', 'line\nbreak', 'é😀', 'back\\slash', 'box:/x', '~/t', '/tmp/a/../b']
const written = await files.write(names.map((path) => ({ path, data: path })))
assert.equal(written.at(-1).path, '/tmp/b')
for (const name of names) assert.equal(await files.read(name), name)
await files.write('empty', '')
assert.equal(await files.read('empty'), '')
assert.match(await files.read('/proc/meminfo'), /MemTotal/)

await sh(box, 'echo a long script >run; chmod 750 run; ln run hard; ln -s run soft; mkfifo fifo')
await files.write('soft', 'short')
assert.equal(await sh(box, 'stat -c %a run; cat hard'), '750\nshort')
await assert.rejects(files.read('missing'), e2b.FileNotFoundError)
await assert.rejects(files.read('/tmp'), { name: 'InvalidArgumentError', message: /is a directory/ })
await assert.rejects(files.read('fifo'), /not a regular file/)
await assert.rejects(files.write('fifo', 'x'), e2b.InvalidArgumentError)
JS
}

@test "folders are made, listed, examined, moved and removed" {
    start_server
    sdk <<'JS'
const box = await Sandbox.create()
const { files } = box
assert.deepEqual([await files.makeDir('a/b'), await files.makeDir('a/b')], [true, false])
await sh(box, 'printf 1234 >a/b/f; chmod 640 a/b/f; touch -d @1000000000.5 a/b/f; ln -s b a/link; ln -s none a/broken')
const listed = async (...args) => (await files.list(...args)).map((e) => `${e.path.slice(11)} ${e.type}`)
assert.deepEqual(await listed('a'), ['a/b dir', 'a/broken symlink', 'a/link dir'])
assert.deepEqual(await listed('a', { depth: 5 }), ['a/b dir', 'a/b/f file', 'a/broken symlink', 'a/link dir'])
const [owner, group] = (await sh(box, 'stat -c "%U %G" a')).split(' ')
const expected = { name: 'f', type: 'file', path: '/home/user/a/b/f', size: 4, mode: 0o640, permissions: '-rw-r-----',
    owner, group, modifiedTime: new Date(1000000000500), symlinkTarget: undefined, metadata: undefined }
assert.deepEqual(await files.getInfo('a/b/f'), expected)
assert.equal((await files.getInfo('a/link')).symlinkTarget, '/home/user/a/b')
assert.deepEqual([await files.exists('a/b/f'), await files.exists('a/b/f/g')], [true, false])
await assert.rejects(files.makeDir('a/b/f'), e2b.InvalidArgumentError)
await assert.rejects(files.list('none'), e2b.FileNotFoundError)

assert.equal((await files.rename('a', 'c/d')).path, '/home/user/c/d')
await files.rename('c', '/dev/shm/other')
assert.deepEqual(await files.getInfo('/dev/shm/other/d/link/f'), { ...expected, path: '/dev/shm/other/d/link/f' })
await assert.rejects(files.rename('c', 'e'), e2b.FileNotFoundError)
await files.remove('/dev/shm/other/d/link')
assert.equal(await files.exists('/dev/shm/other/d/b/f'), true)
await files.remove('/dev/shm/other')
await files.remove('/dev/shm/other')
await assert.rejects(files.remove(''), e2b.InvalidArgumentError)
assert.equal(await sh(box, 'ls -A /dev/shm; ls -A'), '')
JS
}

@test "metadata stays with a file until the next upload" {
    mkdir "$BATS_TEST_TMPDIR/project"
    start_server --workspace "$BATS_TEST_TMPDIR/project"
    sdk <<'JS'
const { files } = await Sandbox.create()
assert.deepEqual((await files.write('f', 'x', { metadata: { Author: 'me', b: '-c' } })).metadata, { author: 'me', b: '-c' })
assert.deepEqual((await files.rename('f', 'g')).metadata, { author: 'me', b: '-c' })
await assert.rejects(files.write('g', 'y', { metadata: { a: 'x'.repeat(5000) } }), /4096 bytes/)
await files.write('g', 'z')
assert.equal((await files.list('.'))[0].metadata, undefined)
JS
    assert_equal "$(<"$BATS_TEST_TMPDIR/project/g")" z
}

@test "a watch reports changes, as a stream and through a watcher" {
    start_server
    sdk <<'JS'
const box = await Sandbox.create()
await box.files.makeDir('w/old')
async function call(method, message) {
    const headers = { 'E2b-Sandbox-Id': box.sandboxId, 'X-Access-Token': box.envdAccessToken, 'Content-Type': 'application/json' }
    const url = `${process.env.E2B_SANDBOX_URL}/filesystem.Filesystem/${method}`
    return (await fetch(url, { method: 'POST', headers, body: JSON.stringify(message) })).json()
}
const { watcherId } = await call('CreateWatcher', { path: 'w' })
let events = [], changed = () => {}
const watch = await box.files.watchDir('w', (event) => { events.push(event); changed() }, { recursive: true, includeEntry: true })
async function change(command, type, name) {
    const find = () => events.find((event) => event.type === type && event.name === name)
    await sh(box, command)
    while (!find()) await new Promise((resolve) => (changed = resolve))
    return find()
}
assert.equal((await change('echo 1 >w/old/f', 'write', 'old/f')).entry.path, '/home/user/w/old/f')
await change('mkdir -p w/new/deep; touch w/new/deep/g', 'create', 'new/deep/g')
await change('mv w/new w/moved', 'rename', 'new')
await change('chmod 600 w/moved/deep/g', 'chmod', 'moved/deep/g')
assert.equal((await change('rm w/old/f', 'remove', 'old/f')).entry, undefined)
await watch.stop()

const taken = (await call('GetWatcherEvents', { watcherId })).events.map((e) => `${e.type} ${e.name}`)
assert.deepEqual(taken, ['EVENT_TYPE_CREATE new', 'EVENT_TYPE_RENAME new', 'EVENT_TYPE_CREATE moved'])
assert.deepEqual(await call('GetWatcherEvents', { watcherId }), { events: [] })
assert.deepEqual(await call('RemoveWatcher', { watcherId }), {})
assert.equal((await call('GetWatcherEvents', { watcherId })).code, 'not_found')
assert.equal((await call('CreateWatcher', { path: 'none' })).code, 'not_found')
await assert.rejects(box.files.watchDir('none', () => {}), e2b.FileNotFoundError)
await assert.rejects(box.files.watchDir('/etc/passwd', () => {}), e2b.InvalidArgumentError)
await call('CreateWatcher', { path: 'w' })
JS
}

@test "a signed link opens one file of one sandbox, one way, for its time" {
    start_server
    sdk <<'JS'
const [box, other] = [await Sandbox.create(), await Sandbox.create()]
await other.files.write('a b', 'other')
await box.files.write('private', 'private')
const answer = (...args) => fetch(...args).then(async (got) => `${got.status} ${await got.text()}`)
const form = new FormData()
form.append('file', 'sent')
const upload = await box.uploadUrl('a b')
assert.match(await answer(upload, { method: 'POST', body: form }), /^200.*\/home\/user\/a b/)
const download = await box.downloadUrl('a b', { useSignatureExpiration: 600 })
assert.equal(await answer(download), '200 sent')
assert.equal(await answer(await other.downloadUrl('a b')), '200 other')

const changed = (name, value) => { const url = new URL(download); url.searchParams.set(name, value); return url }
for (const url of [upload, changed('path', 'private'), changed('username', 'root'), changed('signature', ''),
    changed('signature_expiration', '99999999999')])
    assert.match(await answer(url), /^401.*invalid signature/)
assert.match(await answer(download, { method: 'POST', body: form }), /^401/)
assert.match(await answer(await box.downloadUrl('a b', { useSignatureExpiration: -5 })), /^401.*expired/)
await box.kill()
assert.match(await answer(download), /^401/)
JS
}

@test "no path or link leads to the host, and a read-only folder stays so" {
    mkdir "$BATS_TEST_TMPDIR"/{host,shown}
    echo private >"$BATS_TEST_TMPDIR/host/file"
    echo public >"$BATS_TEST_TMPDIR/shown/file"
    start_server --ro "$BATS_TEST_TMPDIR/shown:/shown"
    HOST=$BATS_TEST_TMPDIR/host sdk <<'JS'
const box = await Sandbox.create()
const { files } = box, host = process.env.HOST
assert.equal(await files.read('/shown/file'), 'public\n')
await sh(box, `ln -s ${host} link`)
for (const folder of [host, 'link', `../../../..${host}`, '/shown/../host', `/proc/self/root${host}`, `/proc/1/root${host}`]) {
    await assert.rejects(files.read(`${folder}/file`), /no such file|permission denied/)
    await assert.rejects(files.list(folder), /no such file|permission denied/)
}
await files.write(`${host}/file`, 'inside')
await files.remove(host)
await assert.rejects(files.write('/shown/file', 'x'), /read-only/)
await assert.rejects(files.remove('/shown/file'), /read-only/)
await assert.rejects(files.rename('/shown/file', 'taken'), /read-only/)
assert.equal(await files.exists('taken'), false)
JS
    assert_equal "$(cat "$BATS_TEST_TMPDIR"/{host,shown}/file)" $'private\npublic'
}

@test "an upload that is malformed, cut short or too large for the disk changes nothing" {
    SBX_FLAGS=(--set disk=16m)
    start_server
    sdk <<'JS'
import { gzipSync } from 'node:zlib'
import { request } from 'node:http'
const box = await Sandbox.create()
await box.files.write('old', 'kept')
const headers = { 'E2b-Sandbox-Id': box.sandboxId, 'X-Access-Token': box.envdAccessToken }
const url = (path) => `${process.env.E2B_SANDBOX_URL}/files?path=${path}`
async function refused(pattern, path, body, type, more) {
    const answer = await fetch(url(path), { method: 'POST', body, headers: { ...headers, 'Content-Type': type, ...more } })
    assert.match(`${answer.status} ${await answer.text()}`, pattern)
}
const form = 'multipart/form-data; boundary=B', bytes = 'application/octet-stream', gzip = { 'Content-Encoding': 'gzip' }
const part = '--B\r\nContent-Disposition: form-data; name="file"\r\n\r\n' + 'x'.repeat(200000)
for (const path of ['old', 'new']) {
    await refused(/^400.*ends before/, path, part, form)
    await refused(/^400.*cut short/, path, gzipSync(part).subarray(0, -4), bytes, gzip)
    await assert.rejects(box.files.write(path, new Blob([Buffer.alloc(40 << 20)]), { gzip: true }), e2b.NotEnoughSpaceError)
}
await refused(/^400.*needs a boundary/, 'old', part, 'multipart/form-data')
await refused(/^400.*malformed headers/, 'old', '--B\r\nnonsense\r\n\r\n\r\n--B--', form)
await refused(/^400.*no part named/, 'old', '--B--', form)
await refused(/^400.*has no name/, '', `${part}\r\n--B--`, form)
await refused(/^400.*malformed gzip/, 'old', 'plain text', bytes, gzip)
await refused(/^400.*Content-Type/, 'old', 'x', 'text/html')

const seen = {}
const next = (type) => new Promise((resolve) => (seen[type] = resolve))
const watch = await box.files.watchDir('.', (event) => seen[event.type]?.())
const [begun, undone] = [next('write'), next('remove')]
const broken = request(url('half'), { method: 'POST', headers }).on('error', () => {})
broken.write(Buffer.alloc(1 << 20))
await begun
broken.destroy()
await undone
await watch.stop()
assert.equal(await sh(box, 'ls -A . /tmp | xargs; cat old'), '.: old /tmp:\nkept')
JS
}
