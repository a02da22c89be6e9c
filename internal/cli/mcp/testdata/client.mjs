// Drives `loadgate mcp` with the official TypeScript client: node client.mjs stdio|http PROGRAM REPO
import assert from "node:assert/strict";
import { execFileSync, spawn } from "node:child_process";
import { once } from "node:events";
import { readdirSync } from "node:fs";
import { createRequire } from "node:module";
import { createInterface } from "node:readline";
import { setTimeout as sleep } from "node:timers/promises";

const require = createRequire(`${process.env.LOADGATE_TEST_NODE_MODULES}/`);
const { Client } = require("@modelcontextprotocol/sdk/client/index.js");
const { StdioClientTransport } = require("@modelcontextprotocol/sdk/client/stdio.js");
const { StreamableHTTPClientTransport } = require("@modelcontextprotocol/sdk/client/streamableHttp.js");

const [mode, program, repo] = process.argv.slice(2);
const token = "the-token";
let notified = 0;

async function connect(transport) {
  const client = new Client({ name: "test", version: "1" });
  await client.connect(transport);
  return client;
}

async function overStdio() {
  const transport = new StdioClientTransport({ command: program, args: ["mcp"], env: process.env });
  const client = await connect(transport);
  // Anything but protocol on standard output is a line that does not parse.
  client.onerror = (error) => error instanceof SyntaxError && assert.fail(error);
  return { client, stop: () => client.close() };
}

async function overHTTP() {
  const env = { ...process.env, LOADGATE_MCP_TOKEN: token };
  const server = spawn(program, ["mcp", "--http", "127.0.0.1:0"], { env, stdio: ["ignore", "inherit", "pipe"] });
  process.on("exit", () => server.kill());
  const [line] = await once(createInterface(server.stderr), "line");
  const url = new URL(line.match(/http:\S+/)[0]);
  const bearing = (token) => new StreamableHTTPClientTransport(url, { requestInit: { headers: { Authorization: `Bearer ${token}` } } });
  await assert.rejects(connect(bearing("wrong")), /LOADGATE_MCP_TOKEN/);
  const stop = async () => {
    server.kill();
    assert.deepEqual(await once(server, "exit"), [0, null]);
  };
  return { client: await connect(bearing(token)), stop };
}

async function call(client, name, args) {
  const result = await client.callTool({ name, arguments: args }, undefined, { onprogress: () => notified++, timeout: 600_000 });
  assert.ok(!result.isError, result.content[0].text);
  assert.deepEqual(JSON.parse(result.content[0].text), result.structuredContent);
  return result.structuredContent;
}

const read = async (client, uri) => JSON.parse((await client.readResource({ uri })).contents[0].text);

async function walk(client, until) {
  let reply = await read(client, "theodosia://next");
  while (reply.valid_next_actions[0] !== until) {
    reply = await call(client, "step", { action: reply.valid_next_actions[0] });
    assert.equal(reply.error, undefined);
  }
  return reply;
}

// The service leaves its process id in $STARTED.
function running() {
  return readdirSync(process.env.STARTED).filter((pid) => {
    try {
      return process.kill(Number(pid), 0);
    } catch {
      return false;
    }
  }).length;
}

const start = mode === "http" ? overHTTP : overStdio;
let { client, stop } = await start();
const tools = (await client.listTools()).tools.map((tool) => tool.name);
for (const name of ["step", "reset_session", "fork_at", "fork_from_past", "list_resources", "read_resource"]) {
  assert.ok(tools.includes(name), name);
}
assert.ok((await client.listResourceTemplates()).resourceTemplates.some((t) => t.uriTemplate === "loadgate://runs/{id}"));

const { app_id } = await call(client, "step", { action: "select_mode", inputs: JSON.stringify({ repo_path: repo, ref: "main" }) });
const refused = await call(client, "step", { action: "run_test" });
assert.equal(refused.error, "invalid_transition");
assert.deepEqual(refused.valid_next_actions, ["read_diff"]);
const first = await walk(client, undefined);
assert.equal(first.report.verdict, "regression");
assert.ok(notified > 0);
assert.equal(running(), 0);

const history = await read(client, "loadgate://history");
const seqOf = (action) => history.find((entry) => entry.action === action && !entry.refused).seq;
assert.deepEqual((await call(client, "fork_at", { seq: seqOf("generate_script") })).valid_next_actions, ["validate_script"]);
assert.equal((await read(client, "loadgate://history")).length, history.length + 1);
const validated = await walk(client, "run_test");
assert.equal(running(), 2);

// Over HTTP this hangs up without ending the session.
await client.close();
while (running() > 0) await sleep(50);
await stop();

({ client, stop } = await start());
assert.deepEqual(await read(client, "loadgate://next"), { valid_next_actions: ["select_mode"] });
await call(client, "fork_from_past", { app_id, sequence_id: validated.seq, partition_key: "" });
const resumed = await walk(client, undefined);
assert.equal(resumed.report.verdict, "regression");
assert.match(resumed.report.cause, /database is locked/);
await stop();
await client.close();
assert.equal(execFileSync(program, ["runs", "verify"], { encoding: "utf8" }).match(/intact/g).length, 2);
