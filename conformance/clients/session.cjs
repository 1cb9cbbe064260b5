// session.cjs sdk|client SERVER...: a model's day, through one of npm's two clients.
const assert = require('node:assert/strict');

const [kind, command, ...args] = process.argv.slice(2);
const stateless = kind === 'client';
const base = stateless ? '@modelcontextprotocol/client' : '@modelcontextprotocol/sdk/client';
const { Client } = require(stateless ? base : `${base}/index.js`);
const { StdioClientTransport } = require(stateless ? `${base}/stdio` : `${base}/stdio.js`);
const client = new Client({ name: 'test', version: '1' },
  stateless ? { versionNegotiation: { mode: 'auto' } } : {});

function call(name, input, options) {
  const params = { name, arguments: input };
  return stateless ? client.callTool(params, options) : client.callTool(params, undefined, options);
}

async function text(name, input, isError = false) {
  const result = await call(name, input);
  assert.equal(result.isError, isError, JSON.stringify(result));
  return result.content[0].text;
}

async function analyse() {
  await text('run_code', { code: 'import pandas\nsales = pandas.read_csv("sales.csv")' });
  assert.match(await text('run_code', { code: 'sales.nope' }, true), /AttributeError/);
  assert.match(await text('run_code', { code: 'sales.groupby("region").sum()' }), /north +42/);
  const plot = await call('run_code', { code: 'sales.plot.bar()' });
  const picture = plot.content.find((part) => part.type === 'image');
  assert.equal(Buffer.from(picture.data, 'base64').toString('latin1', 1, 4), 'PNG');
  assert.equal(plot.structuredContent, undefined);
  await text('run_code', { code: 'let answer = 6', language: 'javascript' });
  assert.equal(await text('run_code', { code: 'answer * 7', language: 'javascript' }), '42');
}

// Each command waits until all have begun.
async function callAtOnce() {
  const words = ['a', 'b', 'c', 'd'];
  await text('run', { command: `cd /tmp && mkfifo ${words.join(' ')}` });
  const readers = words.map((word) => text('run', { command: `cat /tmp/${word}` }));
  await text('run', { command: 'for word in d c b a; do printf $word >/tmp/$word; done' });
  assert.deepEqual(await Promise.all(readers), words);
}

// The call is cancelled once it has begun and its progress has been reported.
async function cancel(name, input) {
  const controller = new AbortController();
  let onprogress;
  const progress = new Promise((resolve) => { onprogress = resolve; });
  const pending = assert.rejects(call(name, input, { signal: controller.signal, onprogress }));
  await text('run', { command: 'cat /tmp/a' });
  assert.ok((await progress).progress >= 1);
  controller.abort();
  await pending;
}

async function cancelBoth() {
  await cancel('run', { command: 'flock /tmp/lock sh -c "echo >/tmp/a; sleep 600"' });
  await text('run', { command: 'flock /tmp/lock true', timeout: 20 });
  await cancel('run_code', { code: 'import time\nopen("/tmp/a", "w").close()\ntime.sleep(600)' });
  const after = await call('run_code', { code: 'len(sales)' }, { timeout: 20000 });
  assert.equal(after.content[0].text, '3');
}

async function fixBug() {
  assert.match(await text('run', { command: 'python3 -B check.py' }, true), /AssertionError/);
  await text('snapshot', { name: 'before the fix' });
  await text('write_file', { path: 'mean.py', content: 'wrong\n' });
  await text('rollback', { name: 'before the fix' });
  assert.match(await text('read_file', { path: 'mean.py' }), /def mean/);
  await text('edit_file', { path: 'mean.py', old: '(len(values) + 1)', new: 'len(values)' });
  await text('run', { command: 'python3 -B check.py' });
  assert.match(await text('diff'), /^\+ {4}return sum\(values\) \/ len\(values\)$/m);
}

async function main() {
  const errors = [];
  client.onerror = (error) => errors.push(error.message);
  await client.connect(new StdioClientTransport({ command, args }));
  try {
    if (stateless) assert.equal(client.getNegotiatedProtocolVersion(), '2026-07-28');
    assert.equal((await client.listTools()).tools.length, 9);
    for (const step of [analyse, callAtOnce, cancelBoth, fixBug]) await step();
    const content = 'x'.repeat(9 << 20);
    await assert.rejects(call('write_file', { path: 'big', content }), /limit of 8 MiB/);
    // An answer to a cancelled call would be one. Progress may cross its cancellation.
    assert.deepEqual(errors.filter((message) => !message.includes('progress')), []);
  } finally {
    await client.close();
  }
}

main().catch((error) => {
  console.error(error);
  process.exitCode = 1;
});
