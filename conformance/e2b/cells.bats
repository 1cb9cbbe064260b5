# Cells and contexts, through npm's @e2b/code-interpreter.
# bats file_tags=own

load ../lib/harness
load server

@test "cells keep their state, and give values, output, errors, tables and plots" {
    start_server
    sdk <<'JS'
import { Sandbox as Interpreter } from '@e2b/code-interpreter'
const box = await Interpreter.create({ envs: { A: 'sandbox' } })
await box.files.write('data.csv', 'x,y\n1,2\n3,4\n')
await box.runCode('import os, sys, pandas\nframe = pandas.read_csv("data.csv")')
const table = await box.runCode('print("é😀" * 40000); print("e", file=sys.stderr); frame')
assert.equal(table.logs.stdout.join(''), 'é😀'.repeat(40000) + '\n')
assert.deepEqual([table.logs.stderr.join(''), table.executionCount], ['e\n', 2])
assert.match(table.results[0].html, /<table/)
assert.match(table.text, /x +y/)

const plot = await box.runCode('import matplotlib.pyplot as plt\nplt.plot(frame.x)\nplt.show()')
assert.equal(Buffer.from(plot.results[0].png, 'base64').subarray(1, 4).toString(), 'PNG')
const shown = await box.runCode('class J:\n def _repr_json_(self): return {"a": [1]}\nJ()')
assert.deepEqual(shown.results[0].json, { a: [1] })
assert.equal((await box.runCode('\n    if True:\n        n = 7\n\n    !true\n    n\n  ')).text, '7')
const { error } = await box.runCode('1 / 0')
assert.deepEqual([error.name, error.value], ['ZeroDivisionError', 'division by zero'])
assert.match(error.traceback, /1 \/ 0/)

const variables = 'os.environ["A"], os.environ.get("B")'
assert.equal((await box.runCode(variables, { envs: { B: 'cell' } })).text, "('sandbox', 'cell')")
assert.equal((await box.runCode(variables)).text, "('sandbox', None)")
assert.match((await box.runCode('1', { language: 'cobol' })).error.value, /cobol/)
JS
}

@test "contexts are apart, and are listed, restarted, removed and forked" {
    start_server
    sdk <<'JS'
import { Sandbox as Interpreter } from '@e2b/code-interpreter'
const box = await Interpreter.create()
const context = await box.createCodeContext({ cwd: '/usr' })
await box.runCode('x = "default"')
await box.runCode('import os; x = os.getcwd()', { context })
await box.runCode('const x = await Promise.resolve(6)', { language: 'js' })
assert.equal((await box.runCode('x', { language: 'python' })).text, 'default')
assert.equal((await box.runCode('x', { context })).text, '/usr')
assert.equal((await box.runCode('x * 7', { language: 'javascript' })).text, '42')
const listed = await box.listCodeContexts()
assert.deepEqual(listed.map((c) => `${c.language} ${c.cwd}`), ['python /home/user', 'javascript /home/user', 'python /usr'])
assert.equal((await box.runCode('x', { context: listed[0] })).text, 'default')

await box.restartCodeContext(context)
assert.equal((await box.runCode('x', { context })).error.name, 'NameError')
const [fork] = await box.fork()
assert.equal((await fork.runCode('import os; os.getcwd()', { context })).text, '/usr')
await box.removeCodeContext(context)
await assert.rejects(box.runCode('1', { context, requestTimeoutMs: 0 }), e2b.NotFoundError)
await assert.rejects(box.restartCodeContext('..%2Fcommands'))
await assert.rejects(box.createCodeContext({ cwd: '/missing' }), /missing/)
await assert.rejects(box.createCodeContext({ language: 'cobol' }), /400/)
JS
}

@test "a client that gives up interrupts its cell, and a killed sandbox ends one" {
    start_server
    sdk <<'JS'
import { Sandbox as Interpreter } from '@e2b/code-interpreter'
const box = await Interpreter.create()
await box.runCode('import time')
await assert.rejects(box.runCode('x = 1; time.sleep(50); x = 2', { timeoutMs: 1500 }), e2b.TimeoutError)
assert.equal((await box.runCode('x')).text, '1')
await assert.rejects(box.runCode('print(1); time.sleep(50)', { onStdout: () => box.kill() }), /sandbox was killed/)
JS
}
