// What waits for a person. One press settles an item, and there is a moment to undo it.
import { get } from "../api.js";
import { useEvents } from "../events.js";
import { Card, Empty, Heading, Loaded, Text, Time } from "../parts/basics.js";
import { call, CHANGES, isOutage, patch, reasonFor } from "../parts/tending.js";
import { holdBack, usePreviewed } from "../parts/undo.js";
import { reviewScope, waitingIn } from "../parts/waiting.js";
import { html, useLayoutEffect, useMemo, useRef } from "../preact.js";
import { amend } from "../route.js";
import { useApp, useLoad } from "../state.js";
import { asText, count, cut, headline, isEmpty, label, number } from "../words.js";

const SHOWN = 10;
const COMPARED_AT_A_TIME = 500;
const MOST_COMPARED = 20_000;
const FOLD = 400;

// `items` turns a list of the reply into the props of each `Item`, with the ids of the records that it is about.
const SECTIONS = [
  {
    name: "conflicts",
    title: "Edited in two places",
    about: "A sync found two edits of the same thing. The later one is in use.",
    Item: Conflict,
    // Settling a record ends all its conflicts, so they are one item.
    items: (all) => [...Map.groupBy(all, (one) => one.id)].map(([id, fields]) => ({ ids: [id], fields })),
  },
  {
    name: "preferences",
    title: "Picked up from your prompts",
    about: "Agents follow these as your standing instructions.",
    Item: Preference,
    items: (all) => all.map((record) => ({ ids: [record.id], record })),
  },
  {
    name: "pairs",
    title: "Alike or at odds",
    about: "Keep one, and agents no longer recall the other.",
    Item: Pair,
    items: (all) => all.map((pair) => ({ ids: [pair.older.id, pair.newer.id], ...pair })),
  },
  {
    name: "missing_files",
    title: "Files are gone",
    about: "When an agent was last given these, files that they name were not in its working tree.",
    Item: MissingFiles,
    items: (all) => all.map((one) => ({ ids: [one.record.id], ...one })),
  },
  {
    name: "stale",
    title: "Stale",
    about: "Lookups leave these out. Unless you confirm them, they go to the archive.",
    Item: Stale,
    items: (all) => all.map((record) => ({ ids: [record.id], record })),
  },
];

export function Review() {
  const app = useApp();
  const compare = Math.min(Math.max(parseInt(app.params.compare) || 0, COMPARED_AT_A_TIME), MOST_COMPARED);
  const query = { ...reviewScope(app), limit: SHOWN, compare };
  const found = useLoad(["review", query], (signal) => get("v1/review", query, signal));
  useEvents(found.reload);
  const further = () => amend({ compare: compare + COMPARED_AT_A_TIME });
  return html`
    <${Heading} title="Review" about="What memoryd cannot decide for you." />
    <${Loaded} from=${found}>
      ${(review) => html`
        <${Sections} review=${review} />
        ${review.not_compared > 0 &&
        html`<p class="meta">
          The latest ${number(compare)} records were compared with all the rest, and
          ${" "}${count(review.not_compared, "older record")} not with each other.
          ${compare < MOST_COMPARED && html`<button class="link" onClick=${further}>Compare more</button>`}
        </p>`}
      `}
    <//>
  `;
}

/** Stands for a record in this view, where it leaves once it is settled even though it stays in every other. */
const inReview = (id) => `review ${id}`;

function Sections({ review }) {
  const all = useMemo(() => SECTIONS.map((section) => section.items(review[section.name])), [review]);
  const marks = useMemo(() => all.flat().flatMap(({ ids }) => ids.flatMap((id) => [{ id }, { id: inReview(id) }])), [all]);
  const open = new Set(usePreviewed(marks).map((mark) => mark.id));
  const left = all.map((items) => items.filter(({ ids }) => ids.every((id) => open.has(id) && open.has(inReview(id)))));
  const unlisted = SECTIONS.map(({ name }, at) => review.counts[name] - all[at].length);
  const root = useFocusOnTheNext();
  const isDone = left.every((items, at) => !items.length && !unlisted[at]);
  const section = ({ name, title, about, Item }, at) => {
    const total = left[at].length + unlisted[at];
    return (
      total > 0 &&
      html`<${Card} key=${name} title=${title} aside=${html`<span class="badge">${number(total)}</span>`}>
        <p class="muted">${about}</p>
        <ul>
          ${left[at].map((item) => html`<li key=${item.ids.join()}><${Item} ...${item} /></li>`)}
        </ul>
        ${unlisted[at] > 0 && html`<p class="meta">${number(unlisted[at])} more will follow as you settle these.</p>`}
      <//>`
    );
  };
  return html`<div class="review stack" ref=${root}>
    ${isDone
      ? html`<${Empty} title=${waitingIn(review) ? "That was the last one" : "Nothing needs you"}>
          New preferences, conflicts, and records that repeat each other or may be out of date appear here.
        <//>`
      : SECTIONS.map(section)}
  </div>`;
}

/** A settled item takes its buttons with it. The focus goes to the one that takes its place. */
function useFocusOnTheNext() {
  const root = useRef();
  const items = () => [...(root.current?.querySelectorAll("li") ?? [])];
  const place = items().findIndex((item) => item.contains(document.activeElement));
  useLayoutEffect(() => {
    if (place < 0 || document.activeElement !== document.body) return;
    (items()[place] ?? items().at(-1))?.querySelector("button")?.focus({ preventScroll: true });
  });
  return root;
}

/** `send()` makes the change. `removes` is the id of a record that then leaves the lists. */
function Choice({ ids, doing, done, send, removes, children }) {
  if (useApp().access.read_only) return null;
  const refused = (error) => {
    throw isOutage(error) ? error : new Error(`skipped (${reasonFor(error)}).`);
  };
  const choose = (event) => {
    if (event.detail > 1) return; // the second click of a double click would land on the next item
    const leaving = [...ids.map(inReview), ...(removes ? [removes] : [])];
    holdBack({ doing, send: () => send().then(() => done, refused), preview: new Map(leaving.map((id) => [id, null])) });
  };
  return html`<button class="small" onClick=${choose}>${children}</button>`;
}

const quoted = (record) => `“${headline(record, 40)}”`;

function Shown({ record, children }) {
  const { project, to } = useApp();
  return html`
    <div class="shown">
      <a class="quiet" dir="auto" href=${to(["records", record.id])}>
        ${record.title && html`<h3>${cut(record.title, 200)}</h3>`}
        <p class="text">${cut(record.content.trim(), FOLD)}</p>
      </a>
      <p class="meta">
        <span class="badge">${record.kind}</span>
        ${record.pinned && html`<span class="badge good">pinned</span>`}
        ${record.project !== project && html`<span>${record.project}</span>`}
        ${record.source && html`<span>${cut(record.source, 40)}</span>`}
        <${Time} of=${record.updated_at} />${children}
      </p>
    </div>
  `;
}

function Confirm({ record, children }) {
  const send = () => call("POST", record, "/verify");
  return html`<${Choice} ids=${[record.id]} doing="Keeping ${quoted(record)}" done="Kept." send=${send}>${children}<//>`;
}

function Archive({ record: { id }, record }) {
  const send = () => CHANGES.archive.send(record);
  return html`<${Choice} ids=${[id]} removes=${id} doing="Archiving ${quoted(record)}" done="Archived." send=${send}>
    Archive
  <//>`;
}

function Preference({ ids, record }) {
  const replaces = record.relations.some((one) => one.type === "supersedes");
  // Deleted and not archived, so that the instruction which it replaced holds again.
  const forget = () => CHANGES.delete.send(record);
  const done = replaces ? "Forgotten. The instruction that it replaced holds again." : "Forgotten.";
  return html`
    <${Shown} record=${record}>${replaces && html`<span>replaced an earlier one</span>`}<//>
    <div class="actions">
      <${Confirm} record=${record}>Keep<//>
      <${Choice} ids=${ids} removes=${record.id} doing="Forgetting ${quoted(record)}" done=${done} send=${forget}>
        Forget
      <//>
    </div>
  `;
}

function Stale({ record }) {
  return html`
    <${Shown} record=${record} />
    <div class="actions"><${Confirm} record=${record}>Still true<//><${Archive} record=${record} /></div>
  `;
}

function MissingFiles({ ids, record, paths }) {
  const send = () => patch(record, { paths: record.paths.filter((path) => !paths.includes(path)) });
  const them = paths.length === 1 ? "the file" : "the files";
  return html`
    <${Shown} record=${record}>${paths.map((path) => html`<del><code>${path}</code></del>`)}<//>
    <div class="actions">
      <${Choice} ids=${ids} doing="Keeping ${quoted(record)}" done="Kept, without ${them}." send=${send}>
        Keep without ${them}
      <//>
      <${Archive} record=${record} />
    </div>
  `;
}

function Pair({ ids, older, newer, disagree }) {
  const relate = (record, type, other) => () =>
    patch(record, { relations: [...record.relations, { type, to: other.id }] });
  const side = (record, other, age) => html`
    <div class="side" role="group" aria-label=${label(age)}>
      <${Shown} record=${record}>${older.updated_at !== newer.updated_at && html`<span>${age}</span>`}<//>
      <${Choice}
        ids=${ids}
        removes=${other.id}
        doing="Keeping only ${quoted(record)}"
        done="Kept. Agents no longer recall the other."
        send=${relate(record, "supersedes", other)}
      >
        Keep only this
      <//>
    </div>
  `;
  return html`
    <p><span class=${disagree ? "badge warning" : "badge"}>${disagree ? "may disagree" : "much the same"}</span></p>
    <${Choice} ids=${ids} doing="Keeping both" done="Both are kept." send=${relate(newer, "distinct_from", older)}>
      Both are right
    <//>
    <div class="sides">${side(older, newer, "older")}${side(newer, older, "newer")}</div>
  `;
}

function Conflict({ ids, fields }) {
  const { user, to } = useApp();
  const [{ id, headline }] = fields;
  const side = (name, of, take, action) => html`
    <div class="side" role="group" aria-label=${name}>
      ${fields.map((one) => html`<${Edit} field=${one.field} ...${of(one)} />`)}
      <${Choice}
        ids=${ids}
        doing="Settling “${cut(headline, 40)}”"
        done="Settled. The next sync tells the others."
        send=${() => call("POST", { id, user }, "/settle", { json: { take } })}
      >
        ${action}
      <//>
    </div>
  `;
  const names = fields.map((one) => one.field);
  return html`
    <a dir="auto" href=${to(["records", id])}>${headline}</a>
    <div class="sides">
      ${side("In use", (one) => one.kept, [], "Keep this")}
      ${side("The other edit", (one) => one.others[0], names, "Use this instead")}
    </div>
    ${fields.some((one) => one.others.length > 1) && html`<p class="meta">Further edits are in its history.</p>`}
  `;
}

const Edit = ({ field, value, by, at }) => html`
  <div class="shown">
    ${value !== false && isEmpty(value)
      ? html`<p class="muted">Nothing</p>`
      : html`<${Text} of=${asText(value)} fold=${FOLD} />`}
    <p class="meta"><b>${label(field)}</b><span>by ${by}</span><${Time} of=${at} /></p>
  </div>
`;
