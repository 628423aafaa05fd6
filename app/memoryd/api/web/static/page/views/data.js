// Import, export, rename and clear.
import { ask, request, write } from "../api.js";
import { Card, Dialog, Failure, Heading, Select } from "../parts/basics.js";
import { Import } from "../parts/import.js";
import { MoveProject } from "../parts/move-project.js";
import { html, useState } from "../preact.js";
import { useAction, useApp } from "../state.js";
import { count } from "../words.js";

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
      ${!access.read_only && !access.project && html`<${MoveProject} />`}
      ${!access.read_only && html`<${Clear} where=${where} />`}
    </div>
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
