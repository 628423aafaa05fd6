// Choosing records in a list, and the bar of what can be done to them.
import { html, useLayoutEffect, useRef, useState } from "../preact.js";
import { useAction, useApp } from "../state.js";
import { count, number } from "../words.js";
import { Dialog, Failure, Input, KindInput } from "./basics.js";
import { CHANGES, ConfirmDelete, mayChange, returningWithout, tend } from "./tending.js";

const AT_A_CLICK = { Pin: CHANGES.pin, Unpin: CHANGES.unpin, Archive: CHANGES.archive, Restore: CHANGES.restore };

const byTheirIds = (records) => new Map(records.map((one) => [one.id, one]));

/** A selection among the records `shown`, and others of the same `list`. It is dropped when `list` changes. */
export function useSelection(list, shown) {
  const { access } = useApp();
  const name = JSON.stringify(list);
  const state = useRef({});
  const [, setRound] = useState(0);
  if (state.current.name !== name) state.current = { name, chosen: new Map() };
  // A late reply changes the selection that it was asked for, which by then may be nobody's.
  const own = state.current;
  const allows = (record) => mayChange(access, record);
  const offered = shown.filter(allows);
  const onShow = byTheirIds(offered);
  const replace = (records, note) => {
    Object.assign(own, { chosen: byTheirIds(records.filter(allows)), note });
    setRound((round) => round + 1);
  };
  const set = (records, on) => {
    const [ids, before] = [byTheirIds(records), [...own.chosen.values()]];
    replace(on ? [...before, ...records] : before.filter((one) => !ids.has(one.id)));
  };
  /** With `asRange`, also every row between this and the one that was ticked last. */
  const tick = (record, on, asRange) => {
    const [from, to] = [own.last, record.id].map((id) => offered.findIndex((one) => one.id === id));
    own.last = record.id;
    set(asRange && from >= 0 ? offered.slice(Math.min(from, to), Math.max(from, to) + 1) : [record], on);
  };
  const records = [...own.chosen.values()].map((one) => onShow.get(one.id) ?? one);
  return { records, offered, note: own.note, allows, has: (record) => own.chosen.has(record.id), set, tick, replace };
}

/** `everyMatch()` gives `{records, note}`. It is left out when the list has no more than it shows. */
export function SelectionBar({ selection, everyMatch }) {
  const { records, offered, note } = selection;
  const [question, setQuestion] = useState();
  const action = useAction();
  const box = useRef();
  // The button that was pressed goes with the selection, and must not take the keyboard's place with it.
  const hadButtons = useRef(false);
  useLayoutEffect(() => {
    const hasButtons = records.length > 0 || Boolean(question);
    const isLost = document.activeElement === document.body;
    if (hadButtons.current && !hasButtons && isLost) box.current?.focus({ preventScroll: true });
    hadButtons.current = hasButtons;
  });
  if (!offered.length && !records.length && !question) return null;
  const isWholePage = offered.length > 0 && offered.every(selection.has);
  const finish = () => selection.replace([]);
  const make = (change) => {
    tend(change, records);
    finish();
  };
  const selectEvery = async () => {
    const found = await everyMatch();
    selection.replace(found.records, found.note);
    box.current?.focus({ preventScroll: true });
  };
  const askToDelete = async () => setQuestion({ Ask: ConfirmDelete, records, returning: await returningWithout(records) });
  const button = (text, onClick, style = "") =>
    html`<button key=${text} class=${`small ${style}`} onClick=${onClick}>${text}</button>`;
  return html`
    <div class=${records.length ? "selection active" : "selection"} role="group" aria-label="Selection">
      <label class="check">
        <input
          type="checkbox"
          ref=${box}
          aria-label="Select all shown"
          checked=${isWholePage}
          indeterminate=${records.length > 0 && !isWholePage}
          onChange=${() => (isWholePage || !offered.length ? selection.replace([]) : selection.set(offered, true))}
        />
        <span aria-live="polite">${records.length ? `${number(records.length)} selected` : "Select all shown"}</span>
      </label>
      ${note
        ? html`<span class="muted">${note}</span>`
        : everyMatch &&
          html`<button class="link" aria-disabled=${action.busy} onClick=${() => action.run(selectEvery)}>
            Select all matches
          </button>`}
      ${records.length > 0 &&
      html`<div class="actions">
        ${Object.entries(AT_A_CLICK)
          .filter(([, change]) => records.some(change.suits))
          .map(([text, change]) => button(text, () => make(change)))}
        ${button("Tag", () => setQuestion({ Ask: AskForTag, records }))}
        ${button("Change kind", () => setQuestion({ Ask: AskForKind, records }))}
        ${button("Delete", () => action.run(askToDelete), "danger")}
      </div>`}
    </div>
    <${Failure} error=${action.error} />
    ${question && html`<${question.Ask} ...${question} onChange=${make} onDelete=${finish} onClose=${() => setQuestion()} />`}
  `;
}

function AskForName({ title, confirm, field, noun, changeOf, records, onChange, onClose }) {
  const [name, setName] = useState("");
  const submit = async () => {
    if (!name.trim()) throw new Error(`Type a ${noun} first.`);
    const change = changeOf(name.trim());
    if (!records.some(change.suits)) throw new Error(`Every selected record has this ${noun} already.`);
    onChange(change);
  };
  return html`
    <${Dialog} title=${`${title} ${count(records.length, "record")}`} confirm=${confirm} onConfirm=${submit} onClose=${onClose}>
      <${field} label=${`New ${noun}`} value=${name} onChange=${setName} />
    <//>
  `;
}

const AskForTag = (props) =>
  html`<${AskForName} ...${props} title="Tag" confirm="Add the tag" noun="tag" field=${Input} changeOf=${CHANGES.tag} />`;

const AskForKind = (props) =>
  html`<${AskForName}
    ...${props}
    title="Change the kind of"
    confirm="Change"
    noun="kind"
    field=${KindInput}
    changeOf=${CHANGES.kind}
  />`;
