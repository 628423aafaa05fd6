// The coding agents that are connected, as far as the server can know.
import { get } from "../api.js";
import { html } from "../preact.js";
import { useApp } from "../state.js";
import { cut } from "../words.js";
import { Card, Time } from "./basics.js";

const NAMES = new Map([
  ["claude-code", "Claude Code"],
  ["codex", "Codex"],
  ["gemini", "Gemini CLI"],
  ["opencode", "opencode"],
  ["cursor", "Cursor"],
]);
const MOST = 8;

/** The latest captured exchange of each agent, the latest first. */
async function lastExchanges(scope, signal) {
  const found = new Map();
  while (found.size < MOST) {
    const source = { $exists: true, ...(found.size && { $nin: [...found.keys()] }) };
    const query = { ...scope, where: JSON.stringify({ kind: "exchange", source }), limit: 1 };
    const [exchange] = (await get("v1/records", query, signal)).records;
    if (!exchange) break;
    found.set(exchange.source, exchange);
  }
  return found;
}

/** Each is `{host, exchange, setup}`. Only an administrator at the server's own machine is given a `setup`. */
export async function loadAgents(scope, access, signal) {
  const installed = access.administrator ? get("page/agents", {}, signal) : [];
  const [exchanges, setups] = await Promise.all([lastExchanges(scope, signal), installed]);
  return [...new Set([...exchanges.keys(), ...setups.map((one) => one.host)])].map((host) => ({
    host,
    exchange: exchanges.get(host),
    setup: setups.find((one) => one.host === host),
  }));
}

function Setup({ hooks, tools, capture, last_heard, problem }) {
  if (problem) return html`<p class="meta"><span class="badge warning">settings unreadable</span> ${problem}</p>`;
  const parts = [hooks && "hooks", tools && "tools"].filter(Boolean).join(" and ");
  return html`<p class="meta">
    ${parts && html`<span class="badge good">${parts} installed here</span>`}
    ${hooks && !capture && html`<span>capture is off</span>`}
    ${last_heard ? html`<span>a hook ran <${Time} of=${last_heard} /></span>` : hooks && html`<span>no hook has run yet</span>`}
  </p>`;
}

export function Agents({ agents }) {
  const { to } = useApp();
  const line = ({ host, exchange, setup }) => html`
    <li key=${host}>
      <div><b>${NAMES.get(host) ?? cut(host, 40)}</b>${setup && html`<${Setup} ...${setup} />`}</div>
      ${exchange &&
      html`<a class="quiet" href=${to(["records", exchange.id])}>
        Last exchange <${Time} of=${exchange.created_at} />, in ${cut(exchange.project, 40)}
      </a>`}
    </li>
  `;
  return html`
    <${Card} title="Agents">
      ${!agents.length &&
      html`<p class="muted">
        None has sent a captured exchange here. <code>memoryd install claude-code</code> connects one. An agent that
        only calls the tools or the API does not say who it is.
      </p>`}
      <ul class="lines agents">
        ${agents.map(line)}
      </ul>
    <//>
  `;
}
