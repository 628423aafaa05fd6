// Add a record, or change one. Only the fields that were touched are sent.
import { byId, get, parseJson, write } from "../api.js";
import { Failure, focusFirst, Form, Heading, Input, KindInput, Loaded, SuggestingInput } from "../parts/basics.js";
import { Changes, UNVERSIONED } from "../parts/changes.js";
import { html, useLayoutEffect, useRef, useState } from "../preact.js";
import { leaveFor } from "../route.js";
import { useAction, useApp, useLoad } from "../state.js";
import { isEmpty } from "../words.js";

const TEXTS = ["title", "content", "kind"];
const LISTS = ["tags", "paths"];
const NOT_OTHERS = [...TEXTS, ...LISTS, ...UNVERSIONED, "created_at"];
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

function checkFilledIn(form) {
  const isTurnWithNoText = form.kind === "message" && !isEmpty(parseOthers(form.others).metadata);
  if (!form.content.trim() && !form.title.trim() && !isTurnWithNoText)
    throw new Error("Write some content or a title first.");
  if (!form.kind.trim()) throw new Error("Give the record a kind, such as note.");
  if (!form.project.trim()) throw new Error("Give the record a project, such as global.");
}

/** The request that saves a form. Sent again, it gets the first outcome and has no second effect. */
function savingOf(base, form, user) {
  const changes = changesOf(base, form);
  const idempotencyKey = crypto.getRandomValues(new Uint32Array(4)).join("-");
  return base.id
    ? ["PATCH", byId("records", base.id), { query: { user }, json: { ...changes, expected_version: base.version }, idempotencyKey }]
    : ["POST", "v1/records", { json: { ...changes, user, project: form.project }, idempotencyKey }];
}

/** With no reply, or a proxy's in its place, the write may or may not have been made. */
const isUnanswered = (error) => !error.status || error.status >= 500;

export function Edit({ id }) {
  const { user, project } = useApp();
  const name = JSON.stringify([user, id ?? project]);
  // A key of its own each time: a remembered copy would be an old version to start from.
  const [visit] = useState(Math.random);
  // Typing outlives its record, so a draft does not ask for it again.
  const found = useLoad(
    ["edit", visit],
    async (signal) => unsaved.get(name)?.base ?? (id ? get(byId("records", id), { user }, signal) : BLANK),
  );
  return html`
    <div class="stack narrow">
      <${Heading} title=${id ? "Edit the record" : "Add a record"} />
      <${Loaded} from=${found}>${(record) => html`<${Editor} record=${record} name=${name} />`}<//>
    </div>
  `;
}

function Editor({ record, name }) {
  const { access, user, project, projects, to, notify } = useApp();
  const [draft, setDraft] = useState(
    () => unsaved.get(name) ?? { base: record, form: { ...formOf(record), project: record.project ?? project ?? "global" } },
  );
  const { base, form, overtaken, unanswered, wasDeleted } = draft;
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
    if (action.error || repeated || wasDeleted) buttons.current.scrollIntoView({ block: "nearest" });
  }, [action.error, repeated, wasDeleted]);
  const keep = (next) => {
    unsaved.set(name, next);
    setDraft(next);
  };
  const bound = (field) => ({
    value: form[field],
    // What was typed during a save would be dropped by its reply.
    readonly: action.busy || (field === "project" && Boolean(access.project || unanswered)),
    onChange: (value) => keep({ ...draft, form: { ...form, [field]: value } }),
  });
  const leave = (id) => {
    unsaved.delete(name);
    if (isOpen.current) leaveFor(to(id ? ["records", id] : ["records"]));
  };

  /** A request that gets no answer is kept in the draft. */
  async function send(from, saving) {
    keep({ ...draft, base: from, unanswered: null });
    return write(...saving).catch((error) => {
      if (isUnanswered(error)) keep({ ...draft, base: from, unanswered: saving });
      throw error;
    });
  }

  /** Sends it again to learn what it made, or the next save would take that for someone else's work. */
  async function afterUnanswered() {
    const reply = await send(base, unanswered).catch((error) => {
      if (isUnanswered(error)) throw error;
    });
    if (!reply?.id) return base;
    const [, , { json }] = unanswered;
    return reply.added ? { ...BLANK, ...json, id: reply.id, version: 1 } : reply;
  }

  async function store() {
    checkFilledIn(form);
    const from = unanswered ? await afterUnanswered() : base;
    let reply;
    try {
      reply = await send(from, savingOf(from, form, user));
    } catch (error) {
      if (error.code === "not_found") return keep({ base: BLANK, form, wasDeleted: true });
      if (error.code !== "version_conflict") throw error;
      const mine = { ...error.record, ...changesOf(from, form) };
      return keep({
        base: error.record,
        overtaken: overtaken ?? from,
        form: { ...form, ...formOf({ ...mine, tags: mine.tags ?? [], paths: mine.paths ?? [] }) },
      });
    }
    if (reply.existing_id) return setRepeated(reply.existing_id);
    if (!reply.id) throw new Error("Nothing was stored, because memory is turned off.");
    leave(reply.id);
    notify(base.id ? "Saved." : "Added.");
  }

  const save = async () => {
    setRepeated();
    await action.run(store);
    if (!isOpen.current && unsaved.has(name)) notify("Not saved. Your text is still in the form.");
  };
  // Not after a conflict: a key that is still held down must not overrule what someone else did.
  const saveByKey = (event) =>
    !overtaken && !wasDeleted && event.key === "Enter" && (event.ctrlKey || event.metaKey) && event.currentTarget.requestSubmit();
  const saveAs = (overtaken && "Save over their version") || (wasDeleted && "Save as a new record") || "Save";
  return html`
    <${Form} class="card" onSubmit=${save} onKeyDown=${saveByKey}>
      <${Input} label="Title" placeholder="Optional" dir="auto" ...${bound("title")} />
      <${Input} label="Content" as="textarea" class="tall" dir="auto" data-first ...${bound("content")} />
      <div class="fields">
        <${KindInput} label="Kind" required ...${bound("kind")} />
        ${!base.id && html`<${SuggestingInput}
          label="Project"
          values=${["global", ...projects.map((one) => one.project)]}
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
      ${wasDeleted &&
      html`<p class="banner warning" role="alert">
        This record was deleted while you were editing. What is in the form can be saved as a new one.
      </p>`}
      <${Failure} error=${action.error} />
      <div class="actions" ref=${buttons}>
        <button class="primary" aria-disabled=${action.busy}>${saveAs}</button>
        <button type="button" onClick=${() => leave(base.id)}>${overtaken ? "Keep theirs" : "Cancel"}</button>
      </div>
    <//>
  `;
}
