// Rename a project, or merge it into another. The name that is typed decides which.
import { ask, write } from "../api.js";
import { html, useState } from "../preact.js";
import { address, leaveFor } from "../route.js";
import { useAction, useApp } from "../state.js";
import { count } from "../words.js";
import { Card, Dialog, Failure, Form, Select, SuggestingInput } from "./basics.js";

const RENAME = { verb: "Rename", word: "to", done: "Renamed", path: "v1/projects/rename" };
const MERGE = { verb: "Merge", word: "into", done: "Merged", path: "v1/projects/merge" };

export function MoveProject() {
  const { user, project: inView, projects, notify } = useApp();
  const names = projects.map((one) => one.project).filter((name) => name !== "global");
  const [chosen, setChosen] = useState(inView);
  const [typed, setTyped] = useState("");
  const [planned, setPlanned] = useState();
  const action = useAction();
  if (!names.length) return null;
  const project = names.includes(chosen) ? chosen : names[0];
  const name = typed.trim();
  const others = names.filter((one) => one !== project);
  const way = others.includes(name) ? MERGE : RENAME;

  const plan = async () => {
    if (!name || name === project) throw new Error("Type a new name, or that of the project to merge it into.");
    if (name === "global") throw new Error("Every project reads global, so none can be given that name.");
    const json = { user, project, [way.word]: name };
    setPlanned({ way, json, report: await ask(way.path, { ...json, dry_run: true }) });
  };
  const move = async () => {
    const { way, json } = planned;
    const moved = await write("POST", way.path, { json });
    notify(`${way.done} ${moved.project} ${way.word} ${moved.to}: ${count(moved.records, "record")}.`);
    setTyped("");
    setChosen(moved.to);
    if (inView === moved.project) leaveFor(address(["data"], { user, project: moved.to }));
  };
  return html`
    <${Card} title="Rename or merge a project">
      <p class="muted">Give it a new name, or the name of another project to join the two. You will see the count first.</p>
      <${Form} class="fields move-project" onSubmit=${() => action.run(plan)}>
        <${Select} label="Move" options=${names} value=${project} onChange=${setChosen} />
        <${SuggestingInput} label="To the name" values=${others} value=${typed} onChange=${setTyped} />
        <button aria-disabled=${action.busy}>${way.verb}…</button>
      <//>
      <${Failure} error=${action.error} />
      ${planned && html`<${Confirm} ...${planned} onConfirm=${move} onClose=${() => setPlanned()} />`}
    <//>
  `;
}

function Confirm({ way, report: { project, to, records, clashes, warnings }, ...handlers }) {
  const archived = clashes.filter((one) => one.archived).length;
  return html`
    <${Dialog}
      title="${way.verb} ${project} ${way.word} ${to}?"
      confirm="Move ${count(records, "record")}"
      danger=${way === MERGE}
      ...${handlers}
    >
      <p>
        Its records, live and archived, keep their history. Agents that still use the old name reach the new one.
        ${way === MERGE && " A merge cannot be undone."}
      </p>
      ${archived > 0 && html`<p>The same in both, so one copy goes to the archive: ${count(archived, "record")}.</p>`}
      ${clashes.length > archived &&
      html`<p>
        Different under one key, so the older gets its project’s name added to the key:${" "}
        ${count(clashes.length - archived, "record")}.
      </p>`}
      ${warnings.map((text) => html`<p class="banner warning">${text}</p>`)}
    <//>
  `;
}
