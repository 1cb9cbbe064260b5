// client.js COMMAND...: an MCP client for `run`, which asks for one measure a line.
'use strict';
const sdk = (path) => require(require.resolve(`@modelcontextprotocol/sdk/${path}`, { paths: [process.env.CLIENTS] }));
const { Client } = sdk('client/index.js');
const { StdioClientTransport } = sdk('client/stdio.js');
const [command, ...args] = process.argv.slice(2);
let client, transport, x;

async function cell(code, expected) {
  const began = performance.now();
  const result = await client.callTool({ name: 'run_code', arguments: { code } });
  const milliseconds = performance.now() - began;
  if (result.isError || !new RegExp(`^${expected}$`, 'm').test(result.content[0].text)) {
    throw new Error(JSON.stringify(result));
  }
  return milliseconds;
}

const verbs = {
  // From no server at all to the first cell's result.
  async start() {
    const began = performance.now();
    client = new Client({ name: 'bench', version: '1' });
    transport = new StdioClientTransport({ command, args, env: process.env });
    await client.connect(transport);
    x = 0;
    await cell('x=0;x', x);
    return performance.now() - began;
  },
  async cells(count) {
    const times = [];
    while (times.length < count) times.push(await cell('x+=1;x', ++x));
    return times;
  },
  pid: () => transport.pid,
  stop: () => client.close(),
};

(async () => {
  for await (const line of require('readline').createInterface(process.stdin)) {
    const [verb, count] = line.split(' ');
    console.log(JSON.stringify((await verbs[verb](Number(count))) ?? null));
  }
})();
