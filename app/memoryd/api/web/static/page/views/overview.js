import { byId, get, write } from "../api.js";
import { Agents, loadAgents } from "../parts/agents.js";
import { Card, Failure, Heading, Loaded, Time } from "../parts/basics.js";
import { Feed } from "../parts/feed.js";
import { Growth } from "../parts/growth.js";
import { RecordLink } from "../parts/rows.js";
import { html, useEffect, useRef } from "../preact.js";
import { useAction, useApp, useLoad } from "../state.js";
import { count, number } from "../words.js";
import { Welcome } from "./welcome.js";

const MOST_KINDS = 7;
const MOST_STALE = 6;
const RECOUNT_MS = 2000;

export function Overview() {
  const { access, user, project, scope, refresh } = useApp();
  const overview = useLoad(["overview", scope], async (signal) => {
    const stats = await get("v1/stats", { user, project, by_day: true, sessions: true }, signal);
    const toCheck = { ...scope, include_global: !project, only_stale: true, limit: MOST_STALE };
    return { stats, stale: stats.stale ? (await get("v1/records", toCheck, signal)).records : [] };
  });
  const agents = useLoad(["agents", scope], (signal) => loadAgents(scope, access, signal));
  // Counting reads the whole scope, so a busy agent does not cause a count for each of its writes.
  const timer = useRef();
  useEffect(() => () => clearTimeout(timer.current), []);
  const recount = () => {
    overview.reload();
    agents.reload();
    refresh();
  };
  const recountSoon = () => {
    timer.current ??= setTimeout(() => {
      timer.current = null;
      recount();
    }, RECOUNT_MS);
  };

  const counted = overview.data?.stats;
  if (counted && !counted.records && !counted.archived) return html`<${Welcome} agents=${agents.data} onEvents=${recount} />`;
  return html`
    <${Heading} title="Overview" />
    <${Loaded} from=${overview}>
      ${({ stats, stale }) => html`
        <${Totals} stats=${stats} />
        <div class="pair">
          <${Card} title="Growth"><${Growth} byDay=${stats.by_day} /><//>
          <${Kinds} kinds=${stats.kinds} />
          <${Feed} onEvents=${recountSoon} />
          <${Stale} records=${stale} total=${stats.stale} />
        </div>
        <${Loaded} from=${agents}>${(found) => html`<${Agents} agents=${found} />`}<//>
      `}
    <//>
  `;
}

/** Counts leave `global` out of a project, so the lists that they lead to do as well. */
function useListAddress() {
  const { project, to } = useApp();
  return (filters, view = "records") => to([view], { ...filters, global: project && project !== "global" ? "no" : null });
}

function Totals({ stats }) {
  const list = useListAddress();
  const totals = [
    ["Records", stats.records, list({})],
    ["Sessions", stats.sessions, list({}, "sessions")],
    ["Stale", stats.stale, list({ show: "stale" })],
    ["Archived", stats.archived, list({ show: "archived" })],
  ];
  return html`<div class="totals">
    ${totals.map(
      ([name, value, href]) =>
        html`<a class="card" href=${href}><span class="muted">${name}</span> <b>${number(value)}</b></a>`,
    )}
  </div>`;
}

function Kinds({ kinds }) {
  const list = useListAddress();
  const sorted = Object.entries(kinds).sort((one, other) => other[1] - one[1]);
  const bars = (some) =>
    html`<div class="bars">
      ${some.map(
        ([kind, records]) => html`
          <a class="quiet" href=${list({ kind })}>
            <span>${kind}</span><span><i style=${{ width: `${(100 * records) / sorted[0][1]}%` }}></i></span>
            <span>${number(records)}</span>
          </a>
        `,
      )}
    </div>`;
  const rest = sorted.slice(MOST_KINDS);
  return html`
    <${Card} title="By kind">
      ${sorted.length ? bars(sorted.slice(0, MOST_KINDS)) : html`<p class="muted">Every record is in the archive.</p>`}
      ${
        rest.length > 0 &&
        html`<details>
          <summary>${count(rest.length, "more kind")}</summary>
          ${bars(rest)}
        </details>`
      }
    <//>
  `;
}

function Stale({ records, total }) {
  const { access, user, notify } = useApp();
  const list = useListAddress();
  const action = useAction();
  const verify = async (record) => {
    await write("POST", byId("records", record.id, "/verify"), { query: { user } });
    notify("Verified. Agents will see it again.");
  };
  return html`
    <${Card}
      title="Needs a re-check"
      aside=${total > records.length && html`<a href=${list({ show: "stale" })}>All ${number(total)}</a>`}
    >
      <p class="muted">
        ${total ? "These have gone stale. Lookups leave them out until they are verified." : "No research has gone stale."}
      </p>
      <${Failure} error=${action.error} />
      <ul class="lines">
        ${records.map(
          (record) => html`
            <li key=${record.id}>
              <div>
                <${RecordLink} record=${record} length=${90} />
                <p class="meta">
                  <span>${record.category ?? record.kind}</span>
                  <${Time} of=${record.verified_at ?? record.updated_at} />
                </p>
              </div>
              ${!access.read_only &&
              html`<button class="small" onClick=${() => action.run(() => verify(record))}>Still true</button>`}
            </li>
          `,
        )}
      </ul>
    <//>
  `;
}
