// One record, with its relations and its history.
import { byId, get, write } from "../api.js";
import { useEvents } from "../events.js";
import { Address, Card, Dialog, Failure, Loaded, Text, Time } from "../parts/basics.js";
import { changedFields, Changes } from "../parts/changes.js";
import { Graph } from "../parts/graph.js";
import { Badges, RecordLink } from "../parts/rows.js";
import { ConfirmDelete, mayChange, returningWithout } from "../parts/tending.js";
import { html, useState } from "../preact.js";
import { leaveFor } from "../route.js";
import { useAction, useApp, useLoad, useTitle } from "../state.js";
import { asText, hasText, headline, isEmpty, label, moment } from "../words.js";
import { listThatShowed } from "./records.js";

const PLAIN = [
  "key",
  "author",
  "source",
  "phase",
  "iteration",
  "status",
  "assignee",
  "priority",
  "severity",
  "category",
  "confidence",
  "fingerprint",
  "sha",
  "pr_number",
];
const TIMES = {
  created_at: "Created",
  updated_at: "Updated",
  verified_at: "Verified",
  expires_at: "Expires",
  archived_at: "Archived",
};
const NAMES = { sha: "Commit", pr_number: "Pull request" };
const PINNED = "Pinned. It will not go stale or be archived.";
const VERSIONS_AT_A_TIME = 10;

export function Record({ id }) {
  const { user } = useApp();
  const found = useLoad(["record", user, id], async (signal) => {
    const [history, related] = await Promise.all([
      get(byId("records", id, "/history"), { user, limit: VERSIONS_AT_A_TIME }, signal),
      get(byId("records", id, "/related"), { user, limit: 50 }, signal),
    ]);
    return { history, related, record: history.versions.at(-1) };
  });
  useEvents(
    (events) => events.some((event) => event.record_id === id) && found.reload(),
  );
  useTitle("Record");
  return html`
    <${Loaded} from=${found}>
      ${({ record, history, related }) => html`
        <div class="heading">
          <p class="meta">
            <${Badges} record=${record} /><span>${record.project}</span><span>version ${record.version}</span>
          </p>
          <${Actions} record=${record} />
        </div>
        <${Standing} record=${record} related=${related} />
        <div class="split">
          <div class="stack">
            <article class="card">
              <h1 class=${record.title ? null : "unseen"} dir="auto">${record.title ?? "Record"}</h1>
              ${record.content && html`<${Text} of=${record.content} />`}
              ${!hasText(record) && html`<p class="muted">${headline(record, 200)}</p>`}
            </article>
            ${record.relations.length + related.records.length > 0 &&
            html`<${Card} title="Relations"><${Graph} record=${record} related=${related} /><//>`}
            <${History} key=${`${id} ${record.version}`} latest=${history} />
          </div>
          <${Details} record=${record} />
        </div>
      `}
    <//>
  `;
}

function Actions({ record }) {
  const { access, user, to, notify } = useApp();
  const [deleting, setDeleting] = useState();
  const action = useAction();
  if (!mayChange(access, record)) return null;
  const send = (method, rest, json) => write(method, byId("records", record.id, rest), { query: { user }, json });
  const button = (text, done, work) =>
    html`<button onClick=${() => action.run(() => work().then(() => notify(done)))}>${text}</button>`;
  const pin = (pinned) => send("PATCH", "", { pinned });
  const askToDelete = async () => setDeleting({ records: [record], returning: await returningWithout([record]) });
  return html`
    <div class="actions">
      <a class="button" href=${to(["records", record.id, "edit"])}>Edit</a>
      ${record.pinned
        ? button("Unpin", "Unpinned.", () => pin(false))
        : !record.archived_at && button("Pin", PINNED, () => pin(true))}
      ${!record.archived_at && button("Verify", "Verified. Its age starts again.", () => send("POST", "/verify"))}
      ${record.archived_at
        ? button("Restore", "Restored.", () => send("POST", "/restore"))
        : button("Archive", record.pinned ? "Unpinned and archived." : "Archived.", () => send("POST", "/archive"))}
      <button class="danger" onClick=${() => action.run(askToDelete)}>Delete</button>
    </div>
    <${Failure} error=${action.error} />
    ${deleting &&
    html`<${ConfirmDelete}
      ...${deleting}
      onDelete=${() => leaveFor(listThatShowed(record.id) ?? to(["records"]))}
      onClose=${() => setDeleting()}
    />`}
  `;
}

/** Why an agent would not recall the record. */
function Standing({ record, related }) {
  const edge = related.relations.find(
    (one) => one.type === "supersedes" && one.to === record.id && one.source !== record.id,
  );
  const successor = edge && related.records.find((one) => one.id === edge.source);
  const reason =
    (record.archived_at && "This record is in the archive. Agents do not recall it until it is restored.") ||
    (successor &&
      html`Agents do not recall this record, because another supersedes it: <${RecordLink} record=${successor} />`) ||
    (record.stale && "This record has gone stale. Lookups leave it out until it is verified or corrected.");
  return reason && html`<p class="banner warning"><span>${reason}</span></p>`;
}

function Details({ record }) {
  const { to } = useApp();
  const search = (filter, text) => html`<a href=${to(["records"], filter)}>${text}</a>`;
  const rows = [
    ["Tags", record.tags.map((tag) => search({ tag }, `#${tag}`))],
    ["Paths", record.paths.map((path) => html`<code>${path}</code>`)],
    [
      "Links",
      record.links.map((link) => html`<span>${link.type && `${link.type}: `}<${Address} url=${link.url} /></span>`),
    ],
    ...PLAIN.map((name) => [NAMES[name] ?? label(name), record[name]]),
    ["Session", record.session && search({ session: record.session }, record.session)],
    ["Timeline", record.kind === "session" && html`<a href=${to(["sessions", record.id])}>Open the session</a>`],
    ...Object.entries(TIMES).map(([name, text]) => [text, record[name] && moment(record[name])]),
    ["Id", html`<code>${record.id}</code>`],
  ];
  const metadata = Object.entries(record.metadata).map(([name, value]) => [
    name,
    html`<${Text} of=${asText(value)} fold=${300} />`,
  ]);
  const list = (some) =>
    html`<dl class="facts">
      ${some.map(
        ([name, value]) =>
          html`<dt>${name}</dt>
            <dd>${value}</dd>`,
      )}
    </dl>`;
  return html`
    <div class="stack">
      <${Card} title="Details">${list(rows.filter(([, value]) => !isEmpty(value)))}<//>
      ${metadata.length > 0 && html`<${Card} title="Metadata">${list(metadata)}<//>`}
    </div>
  `;
}

/** An earlier version as it would come back. What is in the archive cannot be pinned. */
const asBroughtBack = (version, record) => (record.archived_at ? { ...version, pinned: record.pinned } : version);

function GoBack({ record, version, onClose }) {
  const { user, notify } = useApp();
  const goBack = async () => {
    const fields = Object.fromEntries(changedFields(record, version).map((name) => [name, version[name]]));
    const json = { ...fields, expected_version: record.version };
    await write("PATCH", byId("records", record.id), { query: { user }, json }).catch((error) => {
      throw error.code === "version_conflict" ? new Error("Someone has just changed this record. Look again first.") : error;
    });
    notify(`Back at what version ${version.version} said.`);
  };
  return html`
    <${Dialog} title=${`Go back to version ${version.version}?`} confirm="Go back" onConfirm=${goBack} onClose=${onClose}>
      <${Changes} before=${record} after=${version} />
      <p class="muted">This makes a new version. The present one stays in the history.</p>
    <//>
  `;
}

function History({ latest }) {
  const { access, user } = useApp();
  const record = latest.versions.at(-1);
  const [wanted, setWanted] = useState();
  const wayBack = (version) =>
    mayChange(access, record) &&
    changedFields(record, version).length > 0 &&
    html`<button class="link" onClick=${() => setWanted(version)}>Go back to version ${version.version}</button>`;
  const [earlier, setEarlier] = useState([]);
  const action = useAction();
  const versions = [...earlier, latest].flatMap((page) => page.versions);
  const cursor = (earlier[0] ?? latest).next_cursor;
  const loadEarlier = async () => {
    const page = await get(byId("records", versions[0].id, "/history"), { user, cursor, limit: VERSIONS_AT_A_TIME });
    setEarlier([page, ...earlier]);
  };
  // The oldest of a page is shown once there is a version to compare it with.
  const steps = versions.map((after, index) => ({ before: versions[index - 1], after })).slice(cursor ? 1 : 0);
  return html`
    <${Card} title="History">
      <ol class="timeline">
        ${steps.reverse().map(
          ({ before, after }) => html`
            <li key=${after.version}>
              <p class="meta">
                <b>Version ${after.version}</b>${after.version === 1 && html`<span>created</span>`}<${Time}
                  of=${after.updated_at}
                />
                ${wayBack(asBroughtBack(after, record))}
              </p>
              ${before && html`<${Changes} before=${before} after=${after} />`}
            </li>
          `,
        )}
      </ol>
      ${cursor &&
      html`<button class="link" disabled=${action.busy} onClick=${() => action.run(loadEarlier)}>Earlier versions</button>`}
      <${Failure} error=${action.error} />
      ${wanted && html`<${GoBack} record=${record} version=${wanted} onClose=${() => setWanted()} />`}
    <//>
  `;
}
