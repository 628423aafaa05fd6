// Search as you type. With no query, the newest records, a page at a time.
import { ask, get } from "../api.js";
import { Check, Empty, Form, Heading, Input, Loaded, Pager, Select } from "../parts/basics.js";
import { Rows } from "../parts/rows.js";
import { html, useLayoutEffect, useState } from "../preact.js";
import { amend } from "../route.js";
import { useApp, useLoad } from "../state.js";

const PAGE = 25;
const MOST_MATCHES = 200;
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

async function load(scope, params, signal) {
  const filters = { ...scope, ...filtersOf(params) };
  const onlyStale = params.show === "stale";
  if (!params.q?.trim()) {
    const page = await get(
      "v1/records",
      { ...filters, only_stale: onlyStale, limit: PAGE, cursor: params.cursor },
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

export function Records() {
  const { access, scope, params, to } = useApp();
  const found = useLoad(["records", scope, params], (signal) => load(scope, params, signal), { delay: TYPING_MS });
  return html`
    <${Heading} title="Records">
      ${!access.read_only && html`<a class="button primary" href=${to(["new"])}>Add a record</a>`}
    <//>
    <${Filters} busy=${found.busy} />
    <${Loaded} from=${found}>
      ${({ records, next, inArchive, cutAt }) => html`
        <p class="unseen" role="status">${records.length} shown</p>
        ${records.length ? html`<${Rows} records=${records} />` : html`<${Nothing} inArchive=${inArchive} />`}
        <${Pager} path=${["records"]} next=${next} />
        ${cutAt === MOST_MATCHES &&
        html`<p class="pager muted">
          The search stops at the best ${MOST_MATCHES} matches. Add a word or a filter to reach others.
        </p>`}
        ${cutAt && cutAt < MOST_MATCHES &&
        html`<p class="pager"><button onClick=${() => amend({ limit: cutAt * 2 })}>More matches</button></p>`}
      `}
    <//>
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
