// The memories that the hooks gave an agent in one turn. A turn keeps only their ids, so they are looked up here.
import { byId, get } from "../api.js";
import { html } from "../preact.js";
import { useApp } from "../state.js";
import { headline, number } from "../words.js";

const OCCASIONS = new Map([
  ["start", "At the start"],
  ["compaction", "After the context was compacted"],
  ["prompt", "With the request"],
  ["file", "On opening a file"],
  ["subagent", "To a subagent"],
]);
// The ids go in the address, whose length proxies limit.
const IDS_AT_A_TIME = 50;
const VERSIONS_READ = 50;
const UNFOLDED = 4;

/** A caller can put any JSON in the metadata. */
export function givenIn({ metadata: { given } }) {
  return Array.isArray(given) ? given.filter((one) => typeof one?.id === "string" && OCCASIONS.has(one.on)) : [];
}

/** For each id that these turns name and that still exists, the record's latest versions, the current one last. */
export async function loadGiven(turns, user, signal) {
  const entries = turns.flatMap(givenIn);
  const ids = [...new Set(entries.map((one) => one.id))];
  const everywhere = { user, all_projects: true, include_superseded: true, limit: IDS_AT_A_TIME };
  const lists = [];
  for (let at = 0; at < ids.length; at += IDS_AT_A_TIME) {
    const where = JSON.stringify({ id: { $in: ids.slice(at, at + IDS_AT_A_TIME) } });
    lists.push(...[false, true].map((archived) => get("v1/records", { ...everywhere, where, archived }, signal)));
  }
  const withVersions = async (record) => {
    const isAsGiven = entries.every((one) => one.id !== record.id || (one.version ?? 1) === record.version);
    const query = { user, limit: VERSIONS_READ };
    const earlier = isAsGiven ? [] : (await get(byId("records", record.id, "/history"), query, signal)).versions;
    return [record.id, [...earlier.filter((one) => one.version < record.version), record]];
  };
  const records = (await Promise.all(lists)).flatMap((page) => page.records);
  return new Map(await Promise.all(records.map(withVersions)));
}

/** What the record said then, and what has become of it. */
function traced(entry, turn, versions) {
  if (!versions) return { entry, since: ["deleted"] };
  const now = versions.at(-1);
  const wasCurrent = (one) =>
    entry.version ? one.version === entry.version : new Date(one.updated_at) <= new Date(turn.created_at);
  const then = versions.findLast(wasCurrent) ?? (versions.length === 1 ? now : null);
  const isChanged = !then || then.title !== now.title || then.content !== now.content;
  const since = [isChanged && "changed", now.superseded_by && "replaced", now.archived_at && "archived"];
  return { entry, record: then ?? now, since: since.filter(Boolean) };
}

export function Given({ turn, known }) {
  const all = givenIn(turn).map((entry) => traced(entry, turn, known.get(entry.id)));
  if (!all.length) return null;
  const outdated = all.filter((one) => one.since.length).length;
  const group = ([on, some]) => html`
    <h4>${OCCASIONS.get(on)}</h4>
    <ul>
      ${some.map((one) => html`<${Memory} ...${one} />`)}
    </ul>
  `;
  return html`
    <details class="given" open=${all.length <= UNFOLDED}>
      <summary>
        Given ${number(all.length)} ${all.length === 1 ? "memory" : "memories"}${outdated > 0 &&
        `, ${number(outdated)} outdated`}
      </summary>
      ${[...Map.groupBy(all, (one) => one.entry.on)].map(group)}
    </details>
  `;
}

function Memory({ entry, record, since }) {
  const { to } = useApp();
  if (!record) return html`<li class="muted">A record that has been deleted, or was not imported</li>`;
  const isWork = record.kind === "exchange";
  const text = isWork ? headline({ content: askedAndReply(record).find(Boolean) ?? "" }, 160) : headline(record, 160);
  return html`<li>
    <span class="badge">${isWork ? "earlier work" : record.kind}</span>${" "}
    <a class="quiet" dir="auto" href=${to(["records", record.id])}>${text}</a>
    ${entry.gone && html`${" "}<span class="badge warning">its files were gone</span>`}
    ${since.map((what) => html`${" "}<span class="badge warning">${what} since</span>`)}
  </li>`;
}

/** The two parts of a turn. Text in any other form counts as a reply. */
export function askedAndReply({ content }) {
  const [, asked = "", reply] = content.match(/^(?:Asked: (.*?)(?:\n\n|$))?(?:Reply: )?(.*)$/s);
  return [asked, reply];
}
