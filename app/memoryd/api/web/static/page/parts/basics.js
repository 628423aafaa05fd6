// Small pieces that most views use.
import { html, useId, useLayoutEffect, useRef, useState } from "../preact.js";
import { useAction, useApp, useTitle } from "../state.js";
import { ago, count, cut, moment } from "../words.js";

export function Heading({ title, about, children }) {
  useTitle(title);
  return html`
    <div class="heading">
      <div>
        <h1 dir="auto">${title}</h1>
        ${about && html`<p class="muted">${about}</p>`}
      </div>
      ${children && html`<div class="actions">${children}</div>`}
    </div>
  `;
}

/** Focuses the view's main field, if it has one. Not on a touch screen, where a keyboard would cover the view. */
export function focusFirst() {
  const field = matchMedia("(pointer: coarse)").matches ? null : document.querySelector("[data-first]");
  field?.focus({ preventScroll: true });
  return Boolean(field);
}

export const Card = ({ title, aside, children }) => html`
  <section class="card" aria-label=${title}>
    <header>
      <h2>${title}</h2>
      ${aside}
    </header>
    ${children}
  </section>
`;

export const Empty = ({ title, children }) =>
  html`<div class="empty">
    <h2>${title}</h2>
    <p>${children}</p>
  </div>`;

export const Failure = ({ error, retry }) =>
  error &&
  html`<p class="banner failure" role="alert">
    <span>${error.message}</span>${retry && html`<button type="button" onClick=${retry}>Try again</button>`}
  </p>`;

/** Shows `children(data)` once a `useLoad` has data, and its failure if it has none. */
export function Loaded({ from, children }) {
  if (from.error) return html`<${Failure} error=${from.error} retry=${from.reload} />`;
  if (!from.data) return html`<p class="loading">Loading…</p>`;
  return html`<div class="stack" aria-busy=${from.busy}>${children(from.data)}</div>`;
}

export const Time = ({ of }) => html`<time datetime=${of} title=${moment(of)}>${ago(of)}</time>`;

/** A stored address is a link only if it leads to a web page. */
export function Address({ url }) {
  const isWeb = /^https?:\/\/\S+$/i.test(url);
  return isWeb ? html`<a href=${url} target="_blank" rel="noopener noreferrer">${url}</a>` : html`<span>${url}</span>`;
}

/** Stored text. A long one is folded, since a megabyte takes a browser seconds to lay out. */
export function Text({ of, fold = 6000 }) {
  const [whole, setWhole] = useState(false);
  const folded = !whole && of.length > fold;
  return html`
    <div class="text" dir="auto">${folded ? cut(of, fold) : of}</div>
    ${folded &&
    html`<button class="link" onClick=${() => setWhole(true)}>Show all ${count(of.length, "character")}</button>`}
  `;
}

/** `children(id)` is the control. */
export function Field({ label, hint, id: given, children }) {
  const made = useId();
  const id = given ?? made;
  return html`<div class="field">
    <label for=${id}>${label}</label>${children(id)}${hint && html`<small>${hint}</small>`}
  </div>`;
}

export function Input({ label, hint, id, value, onChange, as = "input", ...rest }) {
  const changed = (event) => onChange(event.target.value);
  return html`<${Field} label=${label} hint=${hint} id=${id}>
    ${(id) => html`<${as} id=${id} value=${value ?? ""} onInput=${changed} autocomplete="off" ...${rest} />`}
  <//>`;
}

const KINDS = ["note", "decision", "fact", "learning", "preference", "rule", "research", "task"];

/** A field that takes any text, and suggests these `values`. */
export function SuggestingInput({ values, ...rest }) {
  const list = useId();
  return html`
    <${Input} list=${list} ...${rest} />
    <datalist id=${list}>${[...new Set(values)].map((value) => html`<option value=${value} />`)}</datalist>
  `;
}

export function KindInput(props) {
  const kinds = [...KINDS, ...useApp().projects.flatMap((one) => Object.keys(one.kinds))];
  return html`<${SuggestingInput} values=${kinds} hint="It decides how long a record lives." ...${props} />`;
}

/** An option is a value, or `[value, text]`. `any` is the text of a first option with no value. */
export function Select({ label, value, options, any, onChange }) {
  const pairs = [...(any ? [["", any]] : []), ...options.map((one) => (Array.isArray(one) ? one : [one, one]))];
  return html`<${Field} label=${label}>
    ${(id) => html`
      <select id=${id} value=${value ?? ""} onChange=${(event) => onChange(event.target.value)}>
        ${pairs.map(([one, text]) => html`<option key=${one} value=${one}>${text}</option>`)}
      </select>
    `}
  <//>`;
}

export const Check = ({ label, checked, onChange }) => html`
  <label class="check">
    <input type="checkbox" checked=${checked} onChange=${(event) => onChange(event.target.checked)} />${label}
  </label>
`;

export function Form({ onSubmit, children, ...rest }) {
  const submit = (event) => {
    event.preventDefault();
    onSubmit?.();
  };
  return html`<form onSubmit=${submit} ...${rest}>${children}</form>`;
}

/** A modal question. It stays open, showing the failure, until `onConfirm` succeeds or it is cancelled. */
export function Dialog({ title, confirm, danger, onConfirm, onClose, children }) {
  const dialog = useRef();
  const action = useAction();
  useLayoutEffect(() => dialog.current.showModal(), []);
  const submit = () => action.run(() => onConfirm().then(() => dialog.current?.close()));
  return html`
    <dialog ref=${dialog} onClose=${onClose} aria-label=${title}>
      <${Form} class="stack" onSubmit=${submit}>
        <h2>${title}</h2>
        ${children}
        <${Failure} error=${action.error} />
        <div class="actions">
          <button type="button" onClick=${() => dialog.current.close()}>Cancel</button>
          <button class=${danger ? "primary danger" : "primary"} aria-disabled=${action.busy}>${confirm}</button>
        </div>
      <//>
    </dialog>
  `;
}

export function Copy({ text }) {
  const { notify } = useApp();
  const copy = () =>
    navigator.clipboard.writeText(text).then(
      () => notify("Copied."),
      (error) => notify(error.message),
    );
  // Browsers offer the clipboard only on HTTPS and loopback.
  return navigator.clipboard && html`<button class="small" onClick=${copy}>Copy</button>`;
}

/** Links to the first and the next page of a list that goes by cursor. */
export function Pager({ path, next }) {
  const { params, to } = useApp();
  if (!next && !params.cursor) return null;
  return html`
    <nav class="pager" aria-label="Pages">
      ${params.cursor && html`<a class="button" href=${to(path, { ...params, cursor: null })}>Newest</a>`}
      ${next && html`<a class="button" href=${to(path, { ...params, cursor: next })}>Older</a>`}
    </nav>
  `;
}
