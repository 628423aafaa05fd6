// Use memoryd through the TypeScript SDK, which most MCP hosts are built on: save over stdio, and find it over HTTP.
// The argument is the memoryd command.
import assert from "node:assert/strict";
import { spawn } from "node:child_process";
import { once } from "node:events";
import { writeFileSync } from "node:fs";
import { resolve } from "node:path";
import { createInterface } from "node:readline";

import { Client } from "@modelcontextprotocol/sdk/client/index.js";
import { StdioClientTransport } from "@modelcontextprotocol/sdk/client/stdio.js";
import { StreamableHTTPClientTransport } from "@modelcontextprotocol/sdk/client/streamableHttp.js";

const command = process.argv[2];
const content = "The deploy needs a migration first.";
const env = { PATH: process.env.PATH, MEMORY_CONFIG: resolve("memory.yml") };
writeFileSync(env.MEMORY_CONFIG, "memory:\n  state_dir: state\n  background_server: false\n");

async function call(transport, name, args) {
  const client = new Client({ name: "check", version: "1" });
  const errors = [];
  client.onerror = (error) => errors.push(error);
  await client.connect(transport);
  try {
    assert.ok((await client.listTools()).tools.some((tool) => tool.name === name));
    assert.ok((await client.callTool({ name, arguments: { ...args, mistyped: 1 } })).isError);
    const result = await client.callTool({ name, arguments: args });
    assert.deepEqual(errors, []);
    return result.structuredContent;
  } finally {
    await client.close();
  }
}

async function address(server) {
  for await (const line of createInterface(server.stderr)) {
    const announced = line.match(/serving on (\S+)/);
    if (announced) return announced[1];
    console.error(line);
  }
  throw new Error("The server stopped before it was ready.");
}

const stdio = new StdioClientTransport({ command, args: ["mcp", "--project", "shop"], env });
const added = await call(stdio, "memory_upsert", { content });

const server = spawn(command, ["serve", "--port", "0"], { env });
const stopped = once(server, "exit");
try {
  const http = new StreamableHTTPClientTransport(new URL("/mcp?project=shop", await address(server)));
  const { results } = await call(http, "memory_lookup", { query: "deploying" });
  assert.deepEqual(results.map((one) => [one.id, one.content]), [[added.id, content]]);
} finally {
  server.kill();
  await stopped;
}
console.log("Saved a memory over stdio and found it over HTTP");
