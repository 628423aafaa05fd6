// The latest events. They hold no text, so each record is fetched for its headline.
import { byId, get } from "../api.js";
import { useEvents } from "../events.js";
import { html, useState } from "../preact.js";
import { useApp, useLoad } from "../state.js";
import { cut, label } from "../words.js";
import { Card, Time } from "./basics.js";
import { RecordLink } from "./rows.js";

const SHOWN = 8;
const LOOK_BACK = 500;
const VERBS = {
  memory_delete: "Deleted",
  memory_archive: "Archived",
  memory_restore: "Restored",
  memory_verify: "Verified",
  session_start: "Started",
  session_close: "Went idle",
  session_end: "Finished",
  phase_change: "New phase",
  task_move: "Moved",
  agent_invoke: "Agent",
  skill_invoke: "Skill",
};

const verb = (event) =>
  event.type === "memory_write" ? (event.version > 1 ? "Changed" : "Added") : (VERBS[event.type] ?? label(event.type));

/** One line for a record, however often it has just changed. */
function latest(events) {
  const seen = new Set();
  const isFirst = (name) => !seen.has(name) && seen.add(name);
  return events.filter((event) => event.type !== "reset" && isFirst(event.record_id ?? event.id)).slice(0, SHOWN);
}

function Subject({ event }) {
  const { user } = useApp();
  const exists = event.record_id && event.kind && event.type !== "memory_delete";
  const { data, error } = useLoad(
    ["subject", event.id, exists],
    async (signal) => exists && get(byId("records", event.record_id), { user }, signal),
  );
  const outcome = { task_move: event.data?.status, phase_change: event.data?.phase }[event.type];
  if (!event.record_id) return html`<span>${cut(event.name ?? "unnamed", 90)}</span>`;
  if (!exists || error?.status === 404)
    return html`<span class="muted">${event.type === "memory_delete" ? "a record" : "a record, since deleted"}</span>`;
  return html`<span>
    ${data ? html`<${RecordLink} record=${data} length=${90} />` : event.kind}
    ${outcome && ` → ${outcome.replace("_", " ")}`}
  </span>`;
}

export function Feed({ onEvents }) {
  const [events, setEvents] = useState([]);
  const live = useEvents(
    (fresh) => {
      setEvents((older) => latest([...fresh.slice(-LOOK_BACK).reverse(), ...older]));
      onEvents();
    },
    { back: LOOK_BACK },
  );
  return html`
    <${Card}
      title="Activity"
      aside=${html`<span class=${live ? "pulse on" : "pulse"}>${live ? "Live" : "Connecting"}</span>`}
    >
      ${!events.length && html`<p class="muted">What your agents do appears here as it happens.</p>`}
      <ul class="lines feed">
        ${events.map(
          (event) => html`
            <li key=${event.id}>
              <span class="muted">${verb(event)}</span>
              <${Subject} event=${event} />
              <${Time} of=${event.at} />
            </li>
          `,
        )}
      </ul>
    <//>
  `;
}
