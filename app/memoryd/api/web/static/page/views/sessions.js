import { get } from "../api.js";
import { useEvents } from "../events.js";
import { Empty, Heading, Loaded, Pager, Select, Time } from "../parts/basics.js";
import { List } from "../parts/rows.js";
import { html } from "../preact.js";
import { amend } from "../route.js";
import { useApp, useLoad } from "../state.js";
import { count, cut } from "../words.js";

const PAGE = 25;
const STATUSES = [
  ["open", "Open"],
  ["closed", "Closed"],
  ["finalized", "Finalized"],
];

export const sessionTitle = (session) => cut(session.task?.trim() || session.ticket || "A session with no task", 160);

const steps = (session) => count(session.iterations, session.host ? "exchange" : "iteration");

export const SessionFacts = ({ session }) => html`
  <p class="meta">
    <span class=${session.status === "open" ? "badge good" : "badge"}>${session.status}</span>
    ${[session.ticket, session.project, session.host, session.branch, session.phase, steps(session)].map(
      (text) => text && html`<span>${text}</span>`,
    )}
    <${Time} of=${session.active_at} />
  </p>
`;

export function Sessions() {
  const { scope, params, to } = useApp();
  const reach = { ...scope, include_global: params.global !== "no" };
  const query = { ...reach, status: params.status, cursor: params.cursor, limit: PAGE };
  const page = useLoad(["sessions", query], (signal) => get("v1/sessions", query, signal));
  useEvents((events) => events.some((event) => event.session) && page.reload());
  const row = (session) => html`
    <li key=${session.session_id}>
      <a class="row" href=${to(["sessions", session.session_id])}>
        <h2 dir="auto">${sessionTitle(session)}</h2>
        <${SessionFacts} session=${session}
      /></a>
    </li>
  `;
  return html`
    <${Heading} title="Sessions">
      <${Select}
        label="Status"
        any="Any status"
        options=${STATUSES}
        value=${params.status}
        onChange=${(status) => amend({ status, cursor: null })}
      />
    <//>
    <${Loaded} from=${page}>
      ${({ sessions, next_cursor }) => html`
        ${sessions.length
          ? html`<${List}>${sessions.map(row)}<//>`
          : html`<${Empty} title="No sessions here">One appears when an agent starts work on a task.<//>`}
        <${Pager} path=${["sessions"]} next=${next_cursor} />
      `}
    <//>
  `;
}
