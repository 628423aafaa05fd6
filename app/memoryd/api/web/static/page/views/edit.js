// Add a record, or change one. Only the fields that were touched are sent.
import { byId, get, parseJson, write } from "../api.js";
import { Failure, focusFirst, Form, Heading, Input, Loaded } from "../parts/basics.js";
import { Changes } from "../parts/changes.js";
import { html, useLayoutEffect, useRef, useState } from "../preact.js";
import { leaveFor } from "../route.js";
import { useAction, useApp, useLoad } from "../state.js";
import { isEmpty } from "../words.js";

const TEXTS = ["title", "content", "kind"];
const LISTS = ["tags", "paths"];
const NOT_OTHERS = [
  ...TEXTS,
  ...LISTS,
  "id",
  "version",
  "user",
  "project",
  "created_at",
  "updated_at",
  "verified_at",
  "archived_at",
  "stale",
];
const KINDS = ["note", "decision", "fact", "learning", "preference", "rule", "research", "task"];
const BLANK = { kind: "note", tags: [], paths: [] };

// By record, so that looking something up elsewhere on the page loses no typing.
const unsaved = new Map();
addEventListener("beforeunload", (event) => unsaved.size && event.preventDefault());

const othersOf = (record) =>
  Object.fromEntries(Object.entries(record).filter(([name, value]) => !NOT_OTHERS.includes(name) && !isEmpty(value)));

const formOf = (record) => ({
  ...Object.fromEntries(TEXTS.map((name) => [name, record[name] ?? ""])),
  ...Object.fromEntries(LISTS.map((name) => [name, record[name].join("\n")])),
  others: JSON.stringify(othersOf(record), null, 2),
});

const usesCrlf = (text) => text.includes("\r\n") && !/(?<!\r)\n/.test(text);

function parseOthers(text) {
  let others;
  try {
    others = parseJson(text.trim() || "{}");
  } catch (error) {
    throw new Error(`Other fields: ${error.message}`);
  }
  if (!others || typeof others !== "object" || Array.isArray(others))
    throw new Error("Other fields: must be a JSON object.");
  return others;
}

/** The fields in which the form differs from the record that it started from. */
function changesOf(record, form) {
  const start = formOf(record);
  const touched = (name) => form[name] !== start[name];
  const [before, after] = [othersOf(record), parseOthers(form.others)];
  // A text area turns every line ending into \n.
  const asStored = (name) => (usesCrlf(start[name]) ? form[name].replace(/\r?\n/g, "\r\n") : form[name]);
  return Object.fromEntries([
    ...TEXTS.filter(touched).map((name) => [name, asStored(name) || null]),
    ...LISTS.filter(touched).map((name) => [
      name,
      form[name]
        .split("\n")
        .map((line) => line.trim())
        .filter(Boolean),
    ]),
    ...Object.keys({ ...before, ...after })
      .filter((name) => JSON.stringify(before[name]) !== JSON.stringify(after[name]))
      .map((name) => [name, after[name] ?? null]),
  ]);
}

export function Edit({ id }) {
  const { user } = useApp();
  // A key of its own each time: a remembered copy would be an old version to start from.
  const [visit] = useState(Math.random);
  const found = useLoad(["edit", visit], async (signal) => (id ? get(byId("records", id), { user }, signal) : BLANK));
  return html`
    <div class="stack narrow">
      <${Heading} title=${id ? "Edit the record" : "Add a record"} />
      <${Loaded} from=${found}>${(record) => html`<${Editor} record=${record} />`}<//>
    </div>
  `;
}

function Editor({ record }) {
  const { access, user, project, projects, to, notify } = useApp();
  const name = JSON.stringify([user, record.id ?? project]);
  const [draft, setDraft] = useState(
    () => unsaved.get(name) ?? { base: record, form: { ...formOf(record), project: project ?? "global" } },
  );
  const { base, form, overtaken } = draft;
  const action = useAction();
  const [repeated, setRepeated] = useState();
  // A reply can come after the reader has moved on.
  const isOpen = useRef(true);
  useLayoutEffect(() => {
    focusFirst();
    return () => (isOpen.current = false);
  }, []);
  const conflict = useRef();
  useLayoutEffect(() => conflict.current?.focus(), [base.version]);
  // After a save by key, the answer may be far below the field that is being typed in.
  const buttons = useRef();
  useLayoutEffect(() => {
    if (action.error || repeated) buttons.current.scrollIntoView({ block: "nearest" });
  }, [action.error, repeated]);
  const keep = (next) => {
    unsaved.set(name, next);
    setDraft(next);
  };
  const bound = (field) => ({
    value: form[field],
    // What was typed during a save would be dropped by its reply.
    readonly: action.busy || (field === "project" && Boolean(access.project)),
    onChange: (value) => keep({ ...draft, form: { ...form, [field]: value } }),
  });
  const leave = (id) => {
    unsaved.delete(name);
    if (isOpen.current) leaveFor(to(id ? ["records", id] : ["records"]));
  };

  async function add() {
    const result = await write("POST", "v1/records", {
      json: { ...changesOf(base, form), user, project: form.project },
    });
    if (result.existing_id) return setRepeated(result.existing_id);
    if (!result.added) throw new Error("Nothing was stored, because memory is turned off.");
    leave(result.id);
    notify("Added.");
  }

  async function change() {
    const changes = changesOf(base, form);
    try {
      await write("PATCH", byId("records", base.id), {
        query: { user },
        json: { ...changes, expected_version: base.version },
      });
    } catch (error) {
      if (error.code !== "version_conflict") throw error;
      const mine = { ...error.record, ...changes };
      return keep({
        base: error.record,
        overtaken: overtaken ?? base,
        form: formOf({ ...mine, tags: mine.tags ?? [], paths: mine.paths ?? [] }),
      });
    }
    leave(base.id);
    notify("Saved.");
  }

  const save = async () => {
    setRepeated();
    await action.run(base.id ? change : add);
    if (!isOpen.current && unsaved.has(name)) notify("Not saved. Your text is still in the form.");
  };
  // Not after a conflict: a key that is still held down must not overwrite the other change.
  const saveByKey = (event) =>
    !overtaken && event.key === "Enter" && (event.ctrlKey || event.metaKey) && event.currentTarget.requestSubmit();
  const options = (id, values) =>
    html`<datalist id=${id}>${[...new Set(values)].map((value) => html`<option value=${value} />`)}</datalist>`;
  return html`
    <${Form} class="card" onSubmit=${save} onKeyDown=${saveByKey}>
      <${Input} label="Title" placeholder="Optional" dir="auto" ...${bound("title")} />
      <${Input} label="Content" as="textarea" class="tall" dir="auto" data-first ...${bound("content")} />
      <div class="fields">
        <${Input} label="Kind" list="kinds" hint="It decides how long the record lives." required ...${bound("kind")} />
        ${!base.id && html`<${Input}
          label="Project"
          list="projects"
          hint="Every project sees global."
          required
          ...${bound("project")}
        />`}
      </div>
      <div class="fields">
        <${Input} label="Tags" as="textarea" hint="One a line." ...${bound("tags")} />
        <${Input} label="Paths" as="textarea" hint="Files or folders, one a line." ...${bound("paths")} />
      </div>
      <details>
        <summary>Key, links, relations and the rest</summary>
        <${Input}
          label="Other fields"
          as="textarea"
          class="tall code"
          spellcheck=${false}
          hint=${'As JSON, such as {"key": "timeout", "relations": [{"type": "supersedes", "to": "<id>"}]}.'}
          ...${bound("others")}
        />
      </details>
      ${
        overtaken &&
        html`
          <div class="conflict stack" role="alert" tabindex="-1" ref=${conflict}>
            <h2>Someone changed this record while you were editing</h2>
            <${Changes} before=${overtaken} after=${base} />
            <p>Nothing was saved. The form now has your text in the fields that you changed, and theirs in the rest.</p>
          </div>
        `
      }
      ${
        repeated &&
        html`<p class="banner warning" role="alert">
          <span>Not added: it repeats <a href=${to(["records", repeated])}>a stored record</a>.</span>
        </p>`
      }
      <${Failure} error=${action.error} />
      <div class="actions" ref=${buttons}>
        <button class="primary" aria-disabled=${action.busy}>${overtaken ? "Save over their version" : "Save"}</button>
        <button type="button" onClick=${() => leave(base.id)}>${overtaken ? "Keep theirs" : "Cancel"}</button>
      </div>
      ${options("kinds", [...KINDS, ...projects.flatMap((one) => Object.keys(one.kinds))])}
      ${options("projects", ["global", ...projects.map((one) => one.project)])}
    <//>
  `;
}
