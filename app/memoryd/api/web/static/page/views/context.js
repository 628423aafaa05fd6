// The block of memory that an agent would be handed, and what did not fit.
import { ask, byId, get, ifGone } from "../api.js";
import { useEvents } from "../events.js";
import { Card, Copy, Failure, Form, Heading, Input, Loaded, Select } from "../parts/basics.js";
import { Badges, RecordLink } from "../parts/rows.js";
import { html } from "../preact.js";
import { amend } from "../route.js";
import { useApp, useLoad } from "../state.js";
import { count, number } from "../words.js";

const DEFAULT_BUDGET = 1000;
const LARGEST_BUDGET = 1_000_000;
const BAD_BUDGET = { message: `The budget must be a whole number from 0 to ${number(LARGEST_BUDGET)}.` };
const TYPING_MS = 200;
const NEXT_IN_LINE = 8;
const MOST_EXCLUDED = 1000;
const ID = /([0-9a-f]{8}(?:-[0-9a-f]{4}){3}-[0-9a-f]{12})/;

/** Asks again without the records that were shown: what comes first then was next in line. */
async function leftOut(request, shown, signal) {
  const rest = await ask(
    "v1/context",
    { ...request, budget_tokens: 8000, limit: NEXT_IN_LINE, exclude_ids: shown.slice(0, MOST_EXCLUDED) },
    signal,
  );
  const ids = rest.record_ids.filter((id) => !shown.includes(id)).slice(0, NEXT_IN_LINE);
  const records = await Promise.all(ids.map((id) => get(byId("records", id), { user: request.user }, signal).catch(ifGone)));
  return records.filter(Boolean);
}

export function Context() {
  const { scope, project, params } = useApp();
  const budget = Number(params.budget || DEFAULT_BUDGET);
  const isBudget = Number.isInteger(budget) && budget >= 0 && budget <= LARGEST_BUDGET;
  const request = {
    ...scope,
    query: params.q,
    paths: params.path?.trim() ? [params.path] : [],
    budget_tokens: isBudget ? budget : DEFAULT_BUDGET,
    format: params.format,
  };
  const seen = useLoad(
    ["context", request],
    async (signal) => {
      const context = await ask("v1/context", request, signal);
      return {
        ...context,
        budget: request.budget_tokens,
        next: context.omitted ? await leftOut(request, context.record_ids, signal) : [],
      };
    },
    { delay: TYPING_MS },
  );
  useEvents(seen.reload);
  const bound = (name) => ({ value: params[name], onChange: (value) => amend({ [name]: value }) });
  const about = project
    ? "The exact text that memoryd would put in its prompt."
    : "The exact text for a prompt, drawn from all projects. An agent usually sees one: choose it in the menu.";
  return html`
    <${Heading} title="What would my agent see?" about=${about} />
    <${Form} class="asking">
      <${Input}
        label="The agent’s task or question"
        type="search"
        data-first
        placeholder="Blank for the most recent"
        ...${bound("q")}
      />
      <${Input} label="File it is working on" placeholder="Optional" ...${bound("path")} />
      <${Input}
        label="Budget in tokens"
        type="number"
        min="0"
        step="50"
        placeholder=${DEFAULT_BUDGET}
        ...${bound("budget")}
      />
      <${Select} label="Format" any="Markdown" options=${[["toon", "TOON"]]} ...${bound("format")} />
    <//>
    ${isBudget
      ? html`<${Loaded} from=${seen}>
          ${(context) => html`<div class="split"><${Block} context=${context} /><${LeftOut} context=${context} /></div>`}
        <//>`
      : html`<${Failure} error=${BAD_BUDGET} />`}
  `;
}

function Block({ context }) {
  const { to } = useApp();
  const linked = context.text
    .split(ID)
    .map((piece) =>
      context.record_ids.includes(piece) ? html`<a href=${to(["records", piece])}>${piece}</a>` : piece,
    );
  return html`
    <${Card} title="Context" aside=${context.text && html`<${Copy} text=${context.text} />`}>
      <p role="status">
        <b>${number(context.tokens)}</b> of ${count(context.budget, "token")}
        <span class="muted"> · ${count(context.record_ids.length, "record")}</span>
      </p>
      <div class="gauge"><i style=${{ width: `${(100 * context.tokens) / (context.budget || 1)}%` }}></i></div>
      ${context.text ? html`<pre>${linked}</pre>` : html`<p class="muted">The agent would be told nothing.</p>`}
    <//>
  `;
}

const LeftOut = ({ context: { omitted, next } }) => html`
  <${Card} title="Left out">
    <p class="muted">
      ${omitted ? `${count(omitted, "more record")} did not fit. Next in line:` : "Everything relevant fitted."}
    </p>
    <ul class="lines">
      ${next.map(
        (record) =>
          html`<li>
            <div>
              <${RecordLink} record=${record} length=${100} />
              <p class="meta"><${Badges} record=${record} /></p>
            </div>
          </li>`,
      )}
    </ul>
  <//>
`;
