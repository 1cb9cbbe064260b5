// The JavaScript driver: `node - SOCKET MARKER`. base/cell_protocol.h has its frames.
//
// It leaves two processes, as driver.py does. Node cannot fork, so each gets its functions as text.
'use strict';

function frame(kind, data = '') {
  const bytes = Buffer.from(data).subarray(0, 16 << 20);
  const header = Buffer.from(`${kind}\0\0\0\0`);
  header.writeUInt32LE(bytes.length, 1);
  return Buffer.concat([header, bytes]);
}

function onFrames(socket, take) {
  let chunks = [], size = 0, wanted = 5;
  socket.on('error', () => {});
  socket.on('data', (chunk) => {
    chunks.push(chunk);
    for (size += chunk.length; size >= wanted; ) {
      const data = chunks.length > 1 ? Buffer.concat(chunks) : chunks[0];
      const end = 5 + data.readUInt32LE(1);
      chunks = [end <= size ? data.subarray(end) : data];
      wanted = end <= size ? 5 : end;
      if (end > size) return;
      size -= end;
      take(String.fromCharCode(data[0]), data.subarray(0, end));
    }
  });
}

function start(main, args, options) {
  const text = `(() => { ${frame} ${onFrames} ${start} ${relay} ${interpreter} ${main.name}(); })()`;
  return require('child_process').spawn(process.execPath, ['-e', text, '--', ...args], options);
}

function relay() {
  const fs = require('fs'), net = require('net'), os = require('os');
  const BACKLOG_LIMIT = 64 << 10, PATIENCE = 3000;
  const [path, marker] = process.argv.slice(1);
  const space = Buffer.allocUnsafeSlow(1 << 20), waiting = [], backlog = {};
  let restarted = fs.existsSync(path) || fs.existsSync(marker);
  let child, client, begun, killer;

  function send(data) {
    if (client && client.writable) client.write(data);
  }

  function keep(kind, data) {
    if (client) send(frame(kind, data));
    else backlog[kind] = Buffer.concat([backlog[kind] || Buffer.alloc(0), data]).subarray(-BACKLOG_LIMIT);
  }

  // One read takes all that a socket holds.
  function drain() {
    for (const [kind, stream] of [['O', child.stdout], ['E', child.stderr]]) {
      try {
        keep(kind, space.subarray(0, fs.readSync(stream._handle.fd, space)));
      } catch {
        // It is empty, or closed.
      }
    }
  }

  function interrupt() {
    if (!client || !client.hungUp || !begun || killer) return;
    // Ours too gets the signal, and ignores it.
    process.kill(0, 'SIGINT');
    killer = setTimeout(() => child.kill('SIGKILL'), PATIENCE);
  }

  function next() {
    while (!client && waiting.length) {
      const [socket, request] = waiting.shift();
      if (socket.hungUp) continue;
      client = socket;
      begun = false;
      // Writes then wait, so that a flood cannot pile up here.
      socket._handle.setBlocking(true);
      child.stdio[3].write(request);
      if (restarted) send(frame('L'));
      restarted = false;
      for (const kind of Object.keys(backlog)) {
        send(frame(kind, backlog[kind]));
        delete backlog[kind];
      }
    }
  }

  function forward(kind, whole) {
    if (kind === 'Y') return fs.writeSync(1, '1');
    if ('VDZ'.includes(kind)) drain();
    send(whole);
    begun = begun || kind === 'B';
    if (kind !== 'Z' || !client) return interrupt();
    clearTimeout(killer);
    client.destroy();
    client = killer = undefined;
    return next();
  }

  function accept(socket) {
    const hangUp = () => {
      socket.hungUp = true;
      if (socket === client) interrupt();
      else socket.destroy();
    };
    socket.on('end', hangUp).on('close', hangUp);
    onFrames(socket, (kind, request) => {
      waiting.push([socket, request]);
      next();
    });
  }

  function serve() {
    try {
      fs.writeFileSync(marker, '', { mode: 0o600, flag: 'wx' });
    } catch {
      // It is there already, or the folder is read-only and no snapshot would save it.
    }
    process.on('SIGINT', () => {});
    child = start(interpreter, [], { stdio: ['ignore', 'pipe', 'pipe', 'pipe'] });
    child.stdout.on('data', (data) => keep('O', data));
    child.stderr.on('data', (data) => keep('E', data));
    onFrames(child.stdio[3], forward);
    child.on('exit', (code, signal) => {
      drain();
      send(frame('Q', [code || 0, os.constants.signals[signal] || 0]));
      process.kill(0, 'SIGKILL');
    });
  }

  function listen() {
    const usual = process.umask(0o177);
    net.createServer({ allowHalfOpen: true }, accept).listen(path, serve).on('error', (error) => {
      fs.writeSync(1, error.code === 'EADDRINUSE' ? '1' : `cannot make ${path}: ${error.code}`);
      process.exit(1);
    });
    process.umask(usual);
  }

  if (!fs.existsSync(path)) return listen();
  return net.connect(path, () => {
    fs.writeSync(1, '1');
    process.exit(0);
  }).on('error', () => {
    fs.rmSync(path, { force: true });
    listen();
  });
}

function interpreter() {
  const fs = require('fs'), inspector = require('inspector'), net = require('net');
  const util = require('util'), vm = require('vm');
  const VARIABLE_LIMIT = 200;
  const BINARY = ['image/png', 'image/jpeg', 'image/gif', 'image/webp', 'application/pdf'];
  const AsyncFunction = (async () => {}).constructor;
  const control = new net.Socket({ fd: 3 });
  const session = new inspector.Session();
  const hook = (name, value) => Object.defineProperty(globalThis, name, { value, writable: true });
  // Only a script of `vm` can be interrupted in a loop, so each cell is called from one.
  const interruptible = new vm.Script('__cell__()');
  let count = 0, sandbox, interrupt;

  function send(...frames) {
    const data = Buffer.concat(frames);
    for (let sent = 0; sent < data.length; ) {
      try {
        sent += fs.writeSync(3, data, sent);
      } catch (error) {
        if (error.code !== 'EAGAIN') throw error;
      }
    }
  }

  // In the same thread, the inspector answers at once unless the code awaits.
  function ask(method, parameters) {
    let answer;
    session.post(method, parameters, (error, result) => { answer = result; });
    return answer;
  }

  function valueOf({ objectId, value, unserializableValue }) {
    if (!objectId) return unserializableValue ? vm.runInThisContext(unserializableValue) : value;
    let found;
    hook('__value__', (object) => { found = object; });
    ask('Runtime.callFunctionOn', {
      objectId, functionDeclaration: 'function (it) { __value__(it); }', arguments: [{ objectId }],
    });
    return found;
  }

  // The protocol of Deno's and other Jupyter kernels: an object of data by MIME type.
  function show(kind, value) {
    const method = value && value[Symbol.for('Jupyter.display')];
    const { 'text/plain': text, ...forms } = (typeof method === 'function' && method.call(value)) || {};
    send(frame(kind, typeof text === 'string' ? text : util.inspect(value)),
      ...Object.entries(forms).map(([type, data]) => {
        const binary = BINARY.includes(type);
        const bytes = typeof data === 'string' ? Buffer.from(data, binary ? 'base64' : 'utf8')
          : Buffer.from(data instanceof Uint8Array ? data : JSON.stringify(data));
        return frame(binary ? 'P' : 'T', Buffer.concat([Buffer.from(`${type}\n`), bytes]));
      }), frame('S'));
  }

  // A cell is a script, so its `import` statements become calls. Lines keep their numbers.
  function withoutImports(code) {
    return code.replace(/^[ \t]*import\s+(?:([\w$*\s{},]+?)\s*from\s*)?(['"][^'"\n]+['"])/gm,
      (statement, clause = '', name) => {
        const call = `await __import__(${name})`;
        const [, first, all, named] = clause.match(/^([\w$]+)?[\s,]*(?:\*\s*as\s+([\w$]+)|\{([^]*)\})?/);
        const parts = [first && `{ default: ${first} }`, all, named && `{${named.replace(/\sas\s/g, ': ')}}`];
        const bound = parts.filter(Boolean).map((part) => `${part} = ${call}`).join(', ');
        return bound ? `const ${bound}` : `void ${call}`;
      });
  }

  function evaluate(code) {
    return new Promise((resolve, reject) => {
      const expression = `${code}\n//# sourceURL=cell-${count}`;
      interrupt = () => reject(Object.assign(new Error('interrupted'), { name: 'Interrupt', stack: '' }));
      hook('__cell__', () => session.post('Runtime.evaluate',
        { expression, replMode: true, awaitPromise: true, objectGroup: 'cell' }, (error, answer) => {
          if (error) reject(error);
          else if (answer.exceptionDetails) reject(valueOf(answer.result));
          else resolve(valueOf(answer.result));
        }));
      // Resolving with a promise would leave no way to interrupt the wait for it.
      const settle = resolve;
      resolve = (value) => (util.types.isPromise(value) ? value.then(settle, reject) : settle(value));
      try {
        interruptible.runInThisContext({ breakOnSigint: true, displayErrors: false });
      } catch {
        interrupt();
      }
    });
  }

  function parses(code) {
    try {
      return Boolean(new AsyncFunction(code));
    } catch {
      return false;
    }
  }

  // The inspector has no `import()` either. One in a string or a comment stays: a "#" would parse there.
  function asScript(code) {
    if (/^\s*\{[^]*\}\s*$/.test(code) && parses(`(${code})`)) return `(${code})`;
    if (!/\bimport\b/.test(code)) return code;
    const script = parses(code) ? code : withoutImports(code);
    return script.replace(/(?<![\w$.])import(?=\s*\()/g, (word, at) =>
      (parses(`${script.slice(0, at)}# ${script.slice(at)}`) ? word : '__import__'));
  }

  function describeError(error) {
    const known = util.types.isNativeError(error) || error instanceof Error;
    const name = known ? String(error.name) : 'Error';
    const message = known ? String(error.message) : util.inspect(error);
    const stack = String((known && error.stack) || `${name}: ${message}`).split('\n');
    const ours = stack.findIndex((line) => /^\s+at .*(node:inspector|\[eval\])/.test(line));
    const traceback = `${(ours < 0 ? stack : stack.slice(0, ours)).join('\n')}\n`;
    return [frame('N', name), frame('M', message), frame('K', traceback)];
  }

  function typeOf(name, lexical) {
    try {
      const value = lexical ? vm.runInThisContext(name)
        : Object.getOwnPropertyDescriptor(globalThis, name).value;
      if (value === null) return 'null';
      return typeof value === 'object' ? String(value.constructor.name) : typeof value;
    } catch {
      return 'object';
    }
  }

  function describeVariables(builtIn) {
    const lexical = ask('Runtime.globalLexicalScopeNames').names;
    const names = [...Object.keys(globalThis).filter((name) => !builtIn.has(name)), ...lexical];
    return frame('W', names.filter((name) => name[0] !== '_').slice(-VARIABLE_LIMIT)
      .map((name) => `${name}\t${typeOf(name, lexical.includes(name))}\n`).join(''));
  }

  // V8's generator cannot be seeded again, and forks of one snapshot would all draw the same numbers.
  function reseed() {
    if (!/native code/.test(Math.random) && !Math.random.ours) return;
    const source = fs.openSync('/dev/urandom'), bytes = Buffer.alloc(16);
    fs.readSync(source, bytes);
    fs.closeSync(source);
    let [a, b, c, d] = [0, 4, 8, 12].map((at) => bytes.readInt32LE(at));
    const sfc32 = () => {
      const result = (a + b + d++) | 0;
      [a, b, c, d] = [b ^ (b >>> 9), (c + (c << 3)) | 0, (((c << 21) | (c >>> 11)) + result) | 0, d | 0];
      return result >>> 0;
    };
    Math.random = Object.assign(() => ((sfc32() >>> 5) * 2 ** 26 + (sfc32() >>> 6)) / 2 ** 53, { ours: true });
  }

  async function runCell(request, builtIn) {
    const [name, ...variables] = request.toString('utf8', 5).split('\0');
    const code = variables.pop(), before = new Map();
    let report = [];
    for (const variable of variables) {
      const key = variable.slice(0, variable.indexOf('='));
      if (!before.has(key)) before.set(key, process.env[key]);
      process.env[key] = variable.slice(key.length + 1);
    }
    if (sandbox && sandbox !== name) reseed();
    sandbox = name;
    count += 1;
    send(frame('B'));
    try {
      const value = await evaluate(asScript(code));
      if (value !== undefined) show('V', value);
    } catch (error) {
      report = describeError(error);
    }
    interrupt = undefined;
    ask('Runtime.releaseObjectGroup', { objectGroup: 'cell' });
    for (const [key, value] of before) {
      if (value === undefined) delete process.env[key];
      else process.env[key] = value;
    }
    send(...report, describeVariables(builtIn), frame('Z', [report.length ? 1 : 0]));
  }

  session.connect();
  for (const stream of [process.stdout, process.stderr]) stream._handle.setBlocking(true);
  hook('display', (...values) => values.forEach((value) => show('D', value)));
  hook('__import__', (name) => import(name));
  process.on('SIGINT', () => interrupt && interrupt());
  process.on('uncaughtException', (error) => console.error('Uncaught', error));
  const builtIn = new Set(Object.keys(globalThis));
  onFrames(control, (kind, request) => runCell(request, builtIn));
  control.on('close', () => process.exit(0));
  // Only the relay reads this frame.
  send(frame('Y'));
}

start(relay, process.argv.slice(2), { detached: true, stdio: ['ignore', 'pipe', 'ignore'] })
  .on('exit', () => setImmediate(() => process.exit(1)))
  .stdout.once('data', (answer) => {
    if (String(answer) !== '1') console.error(String(answer));
    process.exit(String(answer) === '1' ? 0 : 1);
  });
