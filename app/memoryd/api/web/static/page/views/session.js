// One session as a timeline: its phases and their iterations, or the turns that hooks captured, and its handoff.
import { byId, get } from "../api.js";
import { useEvents } from "../events.js";
import { Address, Card, Heading, Loaded, Text, Time } from "../parts/basics.js";
import { askedAndReply, Given, loadGiven } from "../parts/given.js";
import { RecordLink } from "../parts/rows.js";
import { html } from "../preact.js";
import { useApp, useLoad } from "../state.js";
import { label } from "../words.js";
import { SessionFacts, sessionTitle } from "./sessions.js";

const KINDS = ["iteration", "exchange", "preference", "decision", "learning", "phase", "handoff", "run"];
const MOST_STEPS = 300;

const isTurn = (record) => record.kind === "exchange";

async function load(id, user, signal) {
  const [session, record] = await Promise.all([
    get(byId("sessions", id), { user }, signal),
    get(byId("records", id), { user }, signal),
  ]);
  // After an import into another scope, a session's records still name it by its key.
  const name = isTurn(record) ? record.session : (record.key ?? id);
  const members = { user, project: session.project, include_global: false, include_superseded: true, session: name };
  const list = (more) => get("v1/records", { ...members, kinds: KINDS, limit: MOST_STEPS, ...more }, signal);
  const pages = await Promise.all([list({}), list({ archived: true })]);
  const all = pages
    .flatMap((page) => page.records.toReversed())
    .sort((one, other) => new Date(one.created_at) - new Date(other.created_at) || (one.id < other.id ? -1 : 1));
  const steps = all.filter((one) => !["handoff", "run"].includes(one.kind));
  const isCut = steps.length > MOST_STEPS || pages.some((page) => page.next_cursor);
  // The handoff is as old as the first iteration, so in a long session it is not among the newest.
  const ends = isCut ? (await list({ kinds: ["handoff", "run"] })).records.concat(all) : all;
  const last = (kind) => ends.find((one) => one.kind === kind);
  const shown = steps.slice(-MOST_STEPS);
  const known = await loadGiven(shown.filter(isTurn), user, signal);
  return { session, name, isCut, known, steps: shown, handoff: last("handoff"), run: last("run") };
}

/** A preference is stored when its prompt is sent, and the turn only when it ends. */
function withPreferencesAfterTheirTurns(steps) {
  const turnOf = (one) => steps.find((turn) => isTurn(turn) && new Date(turn.created_at) >= new Date(one.created_at));
  const moved = Map.groupBy(steps, (one) => one.kind === "preference" && turnOf(one));
  return steps.flatMap((one) => (one.kind === "preference" && turnOf(one) ? [] : [one, ...(moved.get(one) ?? [])]));
}

/** A visit to a phase ends with its summary. */
function visits(steps, session) {
  const found = [];
  for (const step of steps) {
    if (!found.length || found.at(-1).summary) found.push({ phase: step.phase, steps: [] });
    if (step.kind === "phase") found.at(-1).summary = step;
    else found.at(-1).steps.push(step);
  }
  const hasBegun = !found.length || (found.at(-1).summary && session.status !== "finalized");
  return hasBegun ? [...found, { phase: session.phase, steps: [] }] : found;
}

export function Session({ id }) {
  const { user, to } = useApp();
  const found = useLoad(["session", user, id], (signal) => load(id, user, signal));
  useEvents((events) => events.some((event) => event.session && event.session === found.data?.name) && found.reload());
  return html`
    <${Loaded} from=${found}>
      ${({ session, name, isCut, known, steps, handoff, run }) => html`
        <${Heading} title=${sessionTitle(session)}>
          <a class="button" href=${to(["records"], { session: name })}>Its records</a>
        <//>
        <${SessionFacts} session=${session} />
        <div class="split">
          <${Card} title="Timeline">
            ${isCut && html`<p class="muted">These are the latest steps. The earlier ones are among its records.</p>`}
            <ol class="timeline">
              <li>
                <p class="meta"><b>Started</b><${Time} of=${session.started_at} /></p>
              </li>
              ${session.host
                ? withPreferencesAfterTheirTurns(steps).map((one) =>
                    isTurn(one) ? html`<${Turn} key=${one.id} turn=${one} known=${known} />` : step(one),
                  )
                : visits(steps, session).map((visit) => html`<${Visit} ...${visit} />`)}
              ${handoff &&
              html`<${Step} record=${handoff} name=${session.status === "finalized" ? "Handoff" : "Handoff so far"} major />`}
            </ol>
          <//>
          ${session.host ? html`<${Edited} paths=${session.paths} />` : html`<${Told} session=${session} run=${run} />`}
        </div>
      `}
    <//>
  `;
}

function Step({ record, name, major, children }) {
  const { to } = useApp();
  return html`
    <li class=${major ? "major" : null}>
      <p class="meta">
        <a class="quiet" href=${to(["records", record.id])}><b>${name}</b></a>
        <${Time} of=${record.updated_at} />
      </p>
      ${children ?? html`<${Text} of=${record.content} fold=${800} />`}
    </li>
  `;
}

function step(record) {
  if (record.kind === "iteration") return html`<${Step} record=${record} name="Iteration ${record.iteration ?? ""}" />`;
  if (isTurn(record)) return html`<${Step} record=${record} name="Exchange" />`;
  return html`<li class="minor">
    <p><span class="badge good">${record.kind}</span> <${RecordLink} record=${record} length=${400} /></p>
  </li>`;
}

function Turn({ turn, known }) {
  const [asked, reply] = askedAndReply(turn);
  return html`
    <${Step} record=${turn} name="Exchange">
      <div class="turn">
        ${asked && html`<blockquote><${Text} of=${asked} fold=${500} /></blockquote>`}
        <${Given} turn=${turn} known=${known} />
        ${reply ? html`<div><${Text} of=${reply} fold=${800} /></div>` : html`<p class="muted">No reply was kept.</p>`}
        <${Names} title="Edited" names=${turn.paths} />
      </div>
    <//>
  `;
}

/** Files or addresses. They may come from the metadata, where a caller can put any JSON. */
function Names({ title, names }) {
  const texts = Array.isArray(names) ? names.filter((one) => typeof one === "string") : [];
  const name = (text) => html`<code><${Address} url=${text} /></code>`;
  return texts.length > 0 && html`<p class="meta"><b>${title}</b>${texts.map(name)}</p>`;
}

const Edited = ({ paths }) => html`
  <${Card} title="Files edited">
    ${paths.length ? paths.map((path) => html`<p><code>${path}</code></p>`) : html`<p class="muted">None.</p>`}
  <//>
`;

function Visit({ phase, steps, summary }) {
  // An assembled summary only repeats the iterations above it.
  const isNews = summary && (!summary.metadata.assembled || !steps.length);
  const artifacts = summary?.metadata.artifacts;
  return html`
    <li class="major"><h3>${label(phase || "no phase")}</h3></li>
    ${steps.map(step)} ${isNews && html`<${Step} record=${summary} name="Summary" />`}
    ${!isNews && artifacts?.length > 0 && html`<li class="minor"><${Names} title="Artifacts" names=${artifacts} /></li>`}
  `;
}

function Outcome({ run }) {
  const { pr_url: url, feedback, changes_made: made, score } = run.metadata;
  // Feedback that was sent alone is already in the text, as what was done.
  const hasFeedback = typeof feedback === "string" && feedback !== made;
  return html`
    <${Card} title="Outcome" aside=${typeof score === "number" && html`<span class="badge good">Score ${score}</span>`}>
      <${Text} of=${run.content} fold=${800} />
      ${typeof url === "string" && html`<p><${Address} url=${url} /></p>`}
      ${hasFeedback &&
      html`<div>
        <h3>Feedback</h3>
        <${Text} of=${feedback} fold=${800} />
      </div>`}
    <//>
  `;
}

function Told({ session, run }) {
  return html`
    <div class="stack">
      ${run && html`<${Outcome} run=${run} />`}
      <${Card} title="What it was told">
        <details>
          <summary>Its prompt at the start</summary>
          <pre>${session.prompt}</pre>
        </details>
        <details>
          <summary>Its context if resumed now</summary>
          <pre>${session.context || "Nothing."}</pre>
        </details>
      <//>
    </div>
  `;
}
