// What a person can do to one record or many: delete, archive, restore, pin, tag, or change the kind.
//
// Each record is sent by its id, so a change reaches none that was not counted. A deletion or an edit also names the
// version that was seen, and so spares what someone has changed since.
import { byId, get, ifGone, request } from "../api.js";
import { html } from "../preact.js";
import { count, headline, number } from "../words.js";
import { Dialog } from "./basics.js";
import { holdBack } from "./undo.js";

// A browser has six connections to a server, and the rest of the page needs some.
const AT_ONCE = 4;
const RATE_PAUSE_MS = 1000;
const QUOTED = 3;
const REASONS = {
  version_conflict: "changed in the meantime",
  key_conflict: "another record has the same key",
  not_found: "deleted in the meantime",
};

/** A project's key reads `global` too, but cannot write there. */
export const mayChange = (access, record) => !access.read_only && (!access.project || access.project === record.project);

/** A key may have a rate, which many records can exceed. */
export async function call(method, record, rest, { query, json } = {}) {
  for (;;) {
    try {
      return await request(method, byId("records", record.id, rest), { query: { user: record.user, ...query }, json });
    } catch (error) {
      if (error.code !== "rate_limited") throw error;
      await new Promise((resolve) => setTimeout(resolve, RATE_PAUSE_MS));
    }
  }
}

export const reasonFor = (error) => REASONS[error.code] ?? error.message;

export const isOutage = (error) => !error.status || error.status >= 500 || error.status === 401;

const moving = (doing, done, rest) => ({ doing, done, after: () => null, send: (one) => call("POST", one, rest) });

/** Refused if the record has changed since it was shown. */
export const patch = (one, fields) => call("PATCH", one, "", { json: { ...fields, expected_version: one.version } });

const patching = (doing, done, fieldsOf) => ({
  doing,
  done,
  after: (one) => ({ ...one, ...fieldsOf(one), version: one.version + 1 }),
  send: (one) => patch(one, fieldsOf(one)),
});

const hasTag = (record, tag) => record.tags.some((one) => one.toLowerCase() === tag.toLowerCase());

/** Each has the words for it, the records that it `suits`, what one is `after` it, and how to `send` it. */
export const CHANGES = {
  delete: {
    doing: "Deleting",
    done: "Deleted",
    suits: () => true,
    after: () => null,
    send: (one) => call("DELETE", one, "", { query: { expected_version: one.version } }).catch(ifGone),
  },
  archive: { ...moving("Archiving", "Archived", "/archive"), suits: (one) => !one.archived_at },
  restore: { ...moving("Restoring", "Restored", "/restore"), suits: (one) => one.archived_at },
  pin: { ...patching("Pinning", "Pinned", () => ({ pinned: true })), suits: (one) => !one.pinned && !one.archived_at },
  unpin: { ...patching("Unpinning", "Unpinned", () => ({ pinned: false })), suits: (one) => one.pinned },
  tag: (tag) => ({
    ...patching("Tagging", "Tagged", (one) => ({ tags: [...one.tags, tag] })),
    suits: (one) => !hasTag(one, tag),
  }),
  kind: (kind) => ({
    ...patching("Changing the kind of", "Changed the kind of", () => ({ kind })),
    suits: (one) => one.kind !== kind,
  }),
};

async function forEach(items, work) {
  const left = items.values();
  const worker = async () => {
    for (const item of left) await work(item);
  };
  await Promise.all(Array.from({ length: AT_ONCE }, worker));
}

async function sendEach(change, records, report) {
  const refused = new Map();
  let done = 0;
  let outage;
  await forEach(records, async (record) => {
    if (outage) return;
    try {
      await change.send(record);
      report(`${number(++done)} done`);
    } catch (error) {
      const reason = reasonFor(error);
      if (isOutage(error)) outage = error;
      else refused.set(reason, (refused.get(reason) ?? 0) + 1);
    }
  });
  if (done === records.length) return `${change.done} ${count(done, "record")}.`;
  const skipped = [...refused].map(([reason, many]) => `${number(many)} skipped (${reason})`);
  const tally = [`${number(done)} ${outage ? "confirmed" : "done"}`, ...skipped].join(", ");
  throw new Error(outage ? `${tally}. ${outage.message}` : `${tally}.`);
}

/** Makes one of the `CHANGES` to those of the records that it suits, after a time to undo. */
export function tend(change, records) {
  const suited = records.filter(change.suits);
  holdBack({
    doing: `${change.doing} ${count(suited.length, "record")}`,
    preview: new Map(suited.map((one) => [one.id, change.after(one)])),
    send: (report) => sendEach(change, suited, report),
  });
}

const supersedes = (relation) => relation.type === "supersedes";

/** The live records that nothing but these supersedes. */
export async function returningWithout(records) {
  const going = new Set(records.map((one) => one.id));
  const returning = new Map();
  await forEach(
    records.filter((one) => one.relations.some(supersedes)),
    async ({ id, user }) => {
      const near = await get(byId("records", id, "/related"), { user, depth: 2 }).catch(ifGone);
      for (const old of near?.records ?? []) {
        const successors = near.relations.filter((edge) => supersedes(edge) && edge.to === old.id);
        const isFreed = successors.length > 0 && successors.every((edge) => going.has(edge.source));
        if (isFreed && !going.has(old.id) && !old.archived_at) returning.set(old.id, old);
      }
    },
  );
  return [...returning.values()];
}

const Quotes = ({ records }) => html`
  <blockquote class="quotes">
    ${records.slice(0, QUOTED).map((one) => html`<p dir="auto">${headline(one, records.length > 1 ? 90 : 200)}</p>`)}
    ${records.length > QUOTED && html`<p class="muted">and ${number(records.length - QUOTED)} more</p>`}
  </blockquote>
`;

/** Asks before a deletion. `returning` is from `returningWithout`. */
export function ConfirmDelete({ records, returning, onDelete, onClose }) {
  const isOne = records.length === 1;
  const among = (test, text) => {
    const many = records.filter(test).length;
    return many > 0 && `${isOne ? "It" : number(many)} ${many === 1 ? "is" : "are"} ${text}. `;
  };
  const confirm = async () => {
    tend(CHANGES.delete, records);
    onDelete();
  };
  return html`
    <${Dialog}
      title=${isOne ? "Delete this record?" : `Delete ${count(records.length, "record")}?`}
      confirm="Delete"
      danger
      onConfirm=${confirm}
      onClose=${onClose}
    >
      <${Quotes} records=${records} />
      ${returning.length > 0 &&
      html`<div class="returning warning">
        <p>Agents will again recall what ${isOne ? "it supersedes" : "they supersede"}:</p>
        <${Quotes} records=${returning} />
      </div>`}
      <p class="muted">
        ${among((one) => one.pinned, "pinned")}
        ${among((one) => one.project === "global", "in global, which every project sees")}
        ${isOne ? "Its history goes with it." : "Their history goes with them."} You have a few seconds to undo.
      </p>
    <//>
  `;
}
