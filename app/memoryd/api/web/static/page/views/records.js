// Search as you type. With no query, the newest records, a page at a time.
import { ask, get } from "../api.js";
import { Check, Empty, Form, Heading, Input, Loaded, Pager, Select } from "../parts/basics.js";
import { Rows } from "../parts/rows.js";
import { SelectionBar, useSelection } from "../parts/selection.js";
import { previewed, usePreviewed } from "../parts/undo.js";
import { html, useLayoutEffect, useState } from "../preact.js";
import { amend } from "../route.js";
import { useApp, useLoad } from "../state.js";
import { number } from "../words.js";

const PAGE = 25;
const MOST_MATCHES = 200;
const LARGEST_PAGE = 1000;
const MOST_SELECTED = 5000;
const TYPING_MS = 120;
const FURTHER = ["tag", "author", "session", "since", "until", "global", "superseded"];
const SHELVES = [
  ["stale", "Stale"],
  ["archived", "Archived"],
];

/** A day of the reader's own time zone. */
const edge = (date, time) => (date && new Date(`${date}T${time}`).toJSON()) || undefined;

function filtersOf(params) {
  return {
    kinds: params.kind ? [params.kind] : [],
    tags: params.tag?.trim() ? [params.tag] : [],
    author: params.author,
    session: params.session,
    since: edge(params.since, "00:00:00"),
    until: edge(params.until, "23:59:59.999"),
    archived: params.show === "archived",
    include_stale: true,
    include_global: params.global !== "no",
    include_superseded: Boolean(params.superseded),
  };
}

async function load(scope, params, signal, pageSize = PAGE) {
  const filters = { ...scope, ...filtersOf(params) };
  const onlyStale = params.show === "stale";
  if (!params.q?.trim()) {
    const page = await get(
      "v1/records",
      { ...filters, only_stale: onlyStale, limit: pageSize, cursor: params.cursor },
      signal,
    );
    return { records: page.records, next: page.next_cursor };
  }
  // A lookup cannot ask for stale records alone, so they are picked from as many matches as it will give.
  const limit = onlyStale ? MOST_MATCHES : Math.min(Number(params.limit) || PAGE, MOST_MATCHES);
  const { results, hint } = await ask(
    "v1/lookup",
    { ...filters, query: params.q, limit, prefix: true, highlight: true },
    signal,
  );
  return {
    records: results.filter((one) => one.stale || !onlyStale),
    inArchive: Boolean(hint?.includes("archived: true")),
    cutAt: results.length === limit && limit,
  };
}

/** All that the list would show, page after page. */
async function everyMatch(scope, params) {
  const records = [];
  let page = {};
  do {
    page = await load(scope, { ...params, cursor: page.next, limit: MOST_MATCHES }, undefined, LARGEST_PAGE);
    records.push(...page.records);
  } while (page.next && records.length < MOST_SELECTED);
  const note =
    (page.cutAt && `A search stops at the best ${MOST_MATCHES}.`) ||
    (page.next && `Only the newest ${number(records.length)} can be selected at once.`) ||
    "That is every match.";
  return { records: previewed(records), note };
}

let lastList = { ids: [] };

/** The address of the list that the reader has just seen this record in, if there is one. */
export const listThatShowed = (id) => (lastList.ids.includes(id) ? lastList.address : null);

export function Records() {
  const { access, scope, params, to } = useApp();
  const found = useLoad(["records", scope, params], async (signal) => ({ ...(await load(scope, params, signal)), params }), {
    delay: TYPING_MS,
  });
  return html`
    <${Heading} title="Records">
      ${!access.read_only && html`<a class="button primary" href=${to(["new"])}>Add a record</a>`}
    <//>
    <${Filters} busy=${found.busy} />
    <${Loaded} from=${found}>${(results) => html`<${Results} ...${results} />`}<//>
  `;
}

/** `params` are those that gave these records. While the reader types, the address is ahead of them. */
function Results({ records: stored, next, inArchive, cutAt, params }) {
  const { scope, to } = useApp();
  const records = usePreviewed(stored);
  const selection = useSelection([filtersOf(params), params.q, params.show], records);
  useLayoutEffect(() => {
    lastList = { ids: stored.map((one) => one.id), address: to(["records"], params) };
  }, [stored]);
  const selectEvery = () => {
    // One word is enough for a search to match, so the reader gets to see all that is selected.
    if (cutAt) amend({ limit: MOST_MATCHES });
    return everyMatch(scope, params);
  };
  return html`
    <p class="unseen" role="status">${records.length} shown</p>
    <${SelectionBar} selection=${selection} everyMatch=${(next || cutAt || params.cursor) && selectEvery} />
    ${records.length > 0 && html`<${Rows} records=${records} selection=${selection} />`}
    ${!records.length && stored.length > 0 && html`<${Empty} title="These records are about to leave the list" />`}
    ${!stored.length && html`<${Nothing} inArchive=${inArchive} />`}
    <${Pager} path=${["records"]} next=${next} />
    ${cutAt === MOST_MATCHES &&
    html`<p class="pager muted">
      The search stops at the best ${MOST_MATCHES} matches. Add a word or a filter to reach others.
    </p>`}
    ${cutAt && cutAt < MOST_MATCHES &&
    html`<p class="pager"><button onClick=${() => amend({ limit: cutAt * 2 })}>More matches</button></p>`}
  `;
}

function Filters({ busy }) {
  const { project, projects, params } = useApp();
  const further = FURTHER.filter((name) => params[name]).length;
  const [open, setOpen] = useState(further > 0);
  // The rows on show may still be those of an earlier query, so the step into them waits.
  const [stepping, setStepping] = useState(false);
  useLayoutEffect(() => {
    if (!stepping || busy) return;
    setStepping(false);
    if (document.activeElement.id === "search") document.querySelector(".rows a")?.focus();
  }, [stepping, busy]);
  const set = (name, value) => {
    setStepping(false);
    amend({ [name]: value, cursor: null, limit: null });
  };
  const bound = (name) => ({ value: params[name], onChange: (value) => set(name, value) });
  const seen = projects.filter((one) => !project || [project, "global"].includes(one.project));
  const kinds = new Set([params.kind, ...seen.flatMap((one) => Object.keys(one.kinds))].filter(Boolean));
  const toResults = (event) => {
    if (event.key !== "ArrowDown" && (event.key !== "Enter" || event.isComposing)) return;
    event.preventDefault();
    busy ? setStepping(true) : document.querySelector(".rows a")?.focus();
  };
  return html`
    <${Form} class="stack" role="search">
      <div class="search">
        <${Input}
          label="Search"
          id="search"
          type="search"
          data-first
          placeholder="Words, a question, a file name…"
          onKeyDown=${toResults}
          ...${bound("q")}
        />
        <${Select} label="Kind" any="Any kind" options=${[...kinds].sort()} ...${bound("kind")} />
        <${Select} label="Show" any="Live" options=${SHELVES} ...${bound("show")} />
        <button type="button" aria-expanded=${open} onClick=${() => setOpen(!open)}>
          Filters${further ? ` (${further})` : ""}
        </button>
      </div>
      ${
        open &&
        html`
          <div class="card">
            <div class="fields">
              <${Input} label="Tag" ...${bound("tag")} />
              <${Input} label="Author" ...${bound("author")} />
              <${Input} label="Session" ...${bound("session")} />
              <${Input} label="Created from" type="date" max="9999-12-30" ...${bound("since")} />
              <${Input} label="Created until" type="date" max="9999-12-30" ...${bound("until")} />
            </div>
            <div class="actions">
              ${project !== "global" &&
              html`<${Check}
                label="Include the global project"
                checked=${params.global !== "no"}
                onChange=${(on) => set("global", on ? null : "no")}
              />`}
              <${Check}
                label="Include superseded records"
                checked=${Boolean(params.superseded)}
                onChange=${(on) => set("superseded", on ? "yes" : null)}
              />
            </div>
          </div>
        `
      }
    <//>
  `;
}

function Nothing({ inArchive }) {
  const { params, to } = useApp();
  if (params.cursor) return html`<${Empty} title="No older records" />`;
  if (inArchive) {
    return html`<${Empty} title="Nothing live matches">
      The archive does. <a href=${to(["records"], { ...params, show: "archived" })}>Search the archive</a>
    <//>`;
  }
  if (["kind", "show", ...FURTHER].some((name) => params[name])) {
    return html`<${Empty} title="Nothing matches">
      <a href=${to(["records"], { q: params.q })}>Remove the filters</a>
    <//>`;
  }
  if (params.q) return html`<${Empty} title="Nothing matches">Try other words, or another project.<//>`;
  return html`<${Empty} title="No records here">
    The <a href=${to([])}>overview</a> shows what is archived, or how to connect an agent.
  <//>`;
}
