// What the overview shows until there is a record.
import { queryString } from "../api.js";
import { useEvents } from "../events.js";
import { Agents } from "../parts/agents.js";
import { Card, Copy, Heading } from "../parts/basics.js";
import { html } from "../preact.js";
import { useApp } from "../state.js";

const shellQuoted = (text) => `'${text.replaceAll("'", String.raw`'\''`)}'`;

const Way = ({ title, code, children }) => html`
  <${Card} title=${title} aside=${html`<${Copy} text=${code} />`}>
    <p class="muted">${children}</p>
    <pre>${code}</pre>
  <//>
`;

export function Welcome({ agents, onEvents }) {
  const { access, user, project, to } = useApp();
  useEvents(onEvents);
  const at = (path) => new URL(path, location).href;
  const scope = { user: user === "default" ? undefined : user, project };
  const headers = access.keys_required ? { Authorization: "Bearer <key>" } : undefined;
  const curl = [
    `curl ${shellQuoted(at("v1/records"))}`,
    "-H 'Content-Type: application/json'",
    ...(headers ? ["-H 'Authorization: Bearer <key>'"] : []),
    `-d ${shellQuoted(JSON.stringify({ ...scope, content: "Deploy only after the migration has run." }))}`,
  ];
  return html`
    <div class="stack narrow">
      <${Heading}
        title="Nothing is remembered yet"
        about="Connect an agent. This page changes as soon as it stores something."
      >
        ${!access.read_only && html`
          <a class="button" href=${to(["data"])}>Import files</a>
          <a class="button primary" href=${to(["new"])}>Add a record</a>
        `}
      <//>
      ${agents?.length > 0 && html`<${Agents} agents=${agents} />`}
      <${Way} title="A coding agent" code="memoryd install claude-code">
        Run this where the store is, then restart the agent. It also takes <code>codex</code>, <code>cursor</code>,${" "}
        <code>gemini</code> or <code>opencode</code>.
      <//>
      <${Way}
        title="Any MCP host"
        code=${JSON.stringify({ memoryd: { type: "http", url: at(`mcp${queryString(scope)}`), headers } }, null, 2)}
      >
        Add this to the host’s <code>mcpServers</code>.
      <//>
      <${Way} title="Your own agent" code=${curl.join(" \\\n  ")}>Call the <a href="docs">REST API</a>.<//>
    </div>
  `;
}
