#!/bin/sh
set -eu

mkdir package app
echo '{"name": "greeting", "version": "1.0.0"}' >package/package.json
echo 'module.exports = "hello over loopback";' >package/index.js
tar -czf greeting.tgz package

cd app
echo '{"scripts": {"start": "node app.js"}}' >package.json
cat >app.js <<'END'
const { Worker } = require("worker_threads");
const server = require("http").createServer((_, response) => response.end(require("greeting")));

new Worker("require('worker_threads').parentPort.postMessage(42)", { eval: true })
  .on("message", (message) => {
    console.log("worker", message);
    server.listen(0, "127.0.0.1", async () => {
      console.log(await (await fetch(`http://127.0.0.1:${server.address().port}`)).text());
      process.exit();
    });
  });
END
export npm_config_offline=true npm_config_update_notifier=false NODE_NO_WARNINGS=1
npm install --no-audit ../greeting.tgz >/dev/null
npm start --silent
