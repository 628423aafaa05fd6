// Import, export and clear.
import { ask, request, write } from "../api.js";
import { Card, Check, Dialog, Failure, Heading, Select } from "../parts/basics.js";
import { html, useState } from "../preact.js";
import { useAction, useApp } from "../state.js";
import { count, number } from "../words.js";

const ON_CONFLICT = [
  ["newer", "Take the newer one"],
  ["keep", "Keep the stored one"],
  ["replace", "Take the file’s"],
];
const ENCODINGS = [
  ["windows-1250", "Central European (windows-1250)"],
  ["windows-1251", "Cyrillic (windows-1251)"],
  ["windows-1252", "Western European (windows-1252)"],
  ["windows-1253", "Greek (windows-1253)"],
  ["windows-1254", "Turkish (windows-1254)"],
  ["windows-1255", "Hebrew (windows-1255)"],
  ["windows-1256", "Arabic (windows-1256)"],
  ["windows-1257", "Baltic (windows-1257)"],
  ["gb18030", "Simplified Chinese (GB18030)"],
  ["big5", "Traditional Chinese (Big5)"],
  ["cp932", "Japanese (Shift JIS)"],
  ["cp949", "Korean (EUC-KR)"],
];
const FORMATS = [
  ["jsonl", "JSONL, with history"],
  ["markdown", "Markdown, to read"],
  ["toon", "TOON, for a prompt"],
];
const TERMS = [
  ["short", "Messages, exchanges and scratch"],
  ["long", "All but those"],
];

export function Data() {
  const { access, user, project } = useApp();
  const where = project
    ? html`the project <b>${project}</b> of <b>${user}</b>`
    : html`<b>every project</b> of <b>${user}</b>`;
  return html`
    <div class="stack narrow">
      <${Heading} title="Import & export" />
      ${!access.read_only && html`<${Import} />`}
      <${Export} where=${where} />
      ${!access.read_only && html`<${Clear} where=${where} />`}
    </div>
  `;
}

function Import() {
  const { user, project } = useApp();
  const [into, setInto] = useState(project ?? "");
  const [onConflict, setOnConflict] = useState("newer");
  const [encoding, setEncoding] = useState("");
  const [dryRun, setDryRun] = useState(false);
  const [isOver, setOver] = useState(false);
  const [outcomes, setOutcomes] = useState([]);
  const action = useAction();
  const take = (files) =>
    action.run(async () => {
      setOutcomes([]);
      for (const file of files) {
        const query = {
          user,
          project: into,
          default_project: project,
          name: file.name,
          on_conflict: onConflict,
          encoding: encoding || undefined,
          dry_run: dryRun,
        };
        const outcome = await write("POST", "v1/import", { query, file }).then(
          (report) => ({ report }),
          (error) => ({ error }),
        );
        setOutcomes((earlier) => [...earlier, { name: file.name, dryRun, ...outcome }]);
      }
    });
  const dropped = (event) => {
    event.preventDefault();
    setOver(false);
    take([...event.dataTransfer.files]);
  };
  const chosen = ({ target }) => {
    take([...target.files]);
    target.value = "";
  };
  return html`
    <${Card} title="Import">
      <p class="muted">
        Records go to the user <b>${user}</b>. The format is detected, and importing a file twice adds nothing.
      </p>
      <div class="fields">
        <${Select}
          label="Into"
          any="The projects that the file names"
          options=${project ? [project] : []}
          value=${into}
          onChange=${setInto}
        />
        <${Select} label="If a record differs" options=${ON_CONFLICT} value=${onConflict} onChange=${setOnConflict} />
        <${Select} label="Encoding" any="Detect" options=${ENCODINGS} value=${encoding} onChange=${setEncoding} />
      </div>
      <${Check} label="Only report what would happen" checked=${dryRun} onChange=${setDryRun} />
      <label
        class=${isOver ? "drop over" : "drop"}
        onDragOver=${() => setOver(true)}
        onDragLeave=${() => setOver(false)}
        onDrop=${dropped}
      >
        <input class="unseen" type="file" multiple onChange=${chosen} />
        ${action.busy ? "Importing…" : html`<span>Drop files here, or <u>choose them</u></span>`}
      </label>
      <div class="stack" role="status">${outcomes.map((outcome) => html`<${Report} ...${outcome} />`)}</div>
    <//>
  `;
}

function Report({ name, dryRun, report, error }) {
  const failure = error ?? (report.reason && new Error("Nothing was stored, because memory is turned off."));
  if (failure)
    return html`<h3>${name}</h3>
      <${Failure} error=${failure} />`;
  const faults = (title, some) =>
    some.length > 0 &&
    html`<details open>
      <summary>${count(some.length, title)}</summary>
      <ul class="faults">
        ${some.map((one) => html`<li><span class="muted">Line ${one.line}</span> ${one.reason}</li>`)}
      </ul>
    </details>`;
  return html`
    <h3 class="actions">
      ${name}
      <span class="badge">${report.format}</span>
      ${dryRun && html`<span class="badge warning">nothing was written</span>`}
    </h3>
    <p>
      ${number(report.imported)} imported, ${number(report.updated)} updated, ${number(report.skipped)} already here.
    </p>
    ${report.past_retention > 0 &&
    html`<p class="banner warning">
      Old enough to move to the archive at the next compaction: ${count(report.past_retention, "record")}.
    </p>`}
    ${faults("error", report.errors)} ${faults("conflict", report.conflicts)}
    ${faults("remark", report.remarks)}
    ${report.unlisted > 0 && html`<p class="muted">And ${number(report.unlisted)} more.</p>`}
  `;
}

function Export({ where }) {
  const { user, project } = useApp();
  const [format, setFormat] = useState("jsonl");
  const action = useAction();
  const download = async () => {
    // A plain link could not carry the key.
    const response = await request("GET", "v1/export", { query: { user, project, format } });
    const suffix = /(\.\w+)"?$/.exec(response.headers.get("Content-Disposition"))?.[1] ?? "";
    const href = URL.createObjectURL(await response.blob());
    Object.assign(document.createElement("a"), { href, download: `memory-${project ?? user}${suffix}` }).click();
    setTimeout(() => URL.revokeObjectURL(href), 60_000);
  };
  return html`
    <${Card} title="Export">
      <p class="muted">The records in ${where}, archive included.</p>
      <div class="inline">
        <${Select} label="Format" options=${FORMATS} value=${format} onChange=${setFormat} />
        <button aria-disabled=${action.busy} onClick=${() => action.run(download)}>
          ${action.busy ? "Preparing…" : "Download"}
        </button>
      </div>
      <${Failure} error=${action.error} />
    <//>
  `;
}

function Clear({ where }) {
  const { scope, notify } = useApp();
  const [term, setTerm] = useState("");
  const [counted, setCounted] = useState();
  const action = useAction();
  const countFirst = async () => {
    const reach = { ...scope, term: term || undefined };
    const { cleared } = await ask("v1/clear", { ...reach, dry_run: true });
    cleared ? setCounted({ reach, records: count(cleared, "record") }) : notify("There is nothing to clear.");
  };
  const clear = async () => {
    const { cleared } = await write("POST", "v1/clear", { json: counted.reach });
    notify(`Deleted ${count(cleared, "record")}.`);
  };
  return html`
    <${Card} title="Clear">
      <p class="muted">Deletes records from ${where}. You will see how many first.</p>
      <div class="inline">
        <${Select} label="What to delete" any="Everything" options=${TERMS} value=${term} onChange=${setTerm} />
        <button class="danger" onClick=${() => action.run(countFirst)}>Clear…</button>
      </div>
      <${Failure} error=${action.error} />
      ${
        counted &&
        html`
          <${Dialog}
            title="Delete ${counted.records}?"
            confirm="Delete ${counted.records}"
            danger
            onConfirm=${clear}
            onClose=${() => setCounted()}
          >
            <p>They are in ${where}, live and archived. Their history goes with them, and this cannot be undone.</p>
          <//>
        `
      }
    <//>
  `;
}
