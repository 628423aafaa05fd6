// Records in a list.
import { html } from "../preact.js";
import { useApp } from "../state.js";
import { cut, hasText, headline } from "../words.js";
import { Time } from "./basics.js";

const SIGNALS = new Map([
  ["text", "words in the text"],
  ["spelling", "another form of a word"],
  ["curated", "written to be kept"],
  ["newer", "newer, on the same subject"],
  ["reply", "got a matching reply"],
  ["speaker", "who said it"],
  ["preference", "states a preference"],
  ["title", "title or tags"],
  ["paths", "same files"],
  ["date", "the date you named"],
  ["author", "the author you named"],
  ["meaning", "similar meaning"],
  ["neighbours", "near a matching turn"],
  ["session", "matching conversation"],
  ["answer", "looks like an answer"],
  ["news", "tells something new"],
]);
const MOST_TAGS = 5;
// A match stands between other characters, except in scripts that are written without spaces.
const LETTER = String.raw`[\p{sc=Latin}\p{sc=Greek}\p{sc=Cyrillic}\p{sc=Arabic}\p{sc=Hebrew}\p{N}]`;

function Marked({ text, words }) {
  if (!words?.length) return text;
  const choices = words
    .toSorted((one, other) => other.length - one.length)
    .map((word) => {
      const literal = word.replace(/[\\^$.*+?()[\]{}|]/g, "\\$&");
      return new RegExp(LETTER, "u").test(word) ? `(?<!${LETTER})${literal}(?!${LETTER})` : literal;
    });
  return text
    .split(new RegExp(`(${choices.join("|")})`, "u"))
    .map((piece, index) => (index % 2 ? html`<mark>${piece}</mark>` : piece));
}

export const Badges = ({ record }) => html`
  <span class="badge">${record.kind}</span>
  ${record.pinned && html`<span class="badge good">pinned</span>`}
  ${record.stale && html`<span class="badge warning">stale</span>`}
  ${record.archived_at && html`<span class="badge warning">archived</span>`}
  ${record.superseded_by && html`<span class="badge warning">superseded</span>`}
  ${record.synced_from && html`<span class="badge">shared by ${cut(record.synced_from, 40)}</span>`}
`;

export function RecordLink({ record, length }) {
  const { to } = useApp();
  return html`<a class="quiet" dir="auto" href=${to(["records", record.id])}>${headline(record, length)}</a>`;
}

function Why({ record }) {
  const parts = Object.entries(record.why).map(([name, part]) => `${SIGNALS.get(name) ?? name} ${part.toFixed(2)}`);
  return html`<p class="why"><b>Score ${record.score.toFixed(2)}</b> ${parts.join(" · ")}</p>`;
}

const Tick = ({ record, selection }) => html`
  <label class="tick">
    <input
      type="checkbox"
      aria-label=${headline(record, 60)}
      checked=${selection.has(record)}
      disabled=${!selection.allows(record)}
      onClick=${(event) => selection.tick(record, event.target.checked, event.shiftKey)}
    />
  </label>
`;

function Row({ record, selection }) {
  const { project, to } = useApp();
  const { passage, words } = record.highlight ?? {};
  const marked = (text, length) => html`<${Marked} text=${cut(text, length)} words=${words} />`;
  const matches = (text) => words?.some((word) => text?.includes(word));
  const content = (passage || record.content).trim();
  return html`
    <li>
      ${selection?.offered.length > 0 && html`<${Tick} record=${record} selection=${selection} />`}
      <a class="row" href=${to(["records", record.id])}>
        ${record.title && html`<h2 dir="auto">${marked(record.title, 200)}</h2>`}
        ${content && html`<p class=${passage ? "passage" : "passage clamped"} dir="auto">${marked(content, 400)}</p>`}
        ${!hasText(record) && html`<p class="passage clamped muted">${headline(record, 200)}</p>`}
        <p class="meta">
          <${Badges} record=${record} />
          ${record.project !== project && html`<span>${record.project}</span>`}
          ${record.author && html`<span>${cut(record.author, 40)}</span>`}
          <${Time} of=${record.created_at} />
          ${record.tags.slice(0, MOST_TAGS).map((tag) => html`<span>#${marked(tag, 40)}</span>`)}
          ${[record.key, ...record.paths]
            .filter(matches)
            .slice(0, 2)
            .map((name) => html`<code>${marked(name, 80)}</code>`)}
        </p>
        ${record.why && html`<${Why} record=${record} />`}
      </a>
    </li>
  `;
}

/** Arrow keys move between the rows, or between their boxes. */
function step(event) {
  const way = { ArrowDown: "nextElementSibling", ArrowUp: "previousElementSibling" }[event.key];
  if (!way) return;
  event.preventDefault();
  const row = event.target.closest("li")[way]?.querySelector(event.target.matches("input") ? "input:enabled, a" : "a");
  (row ?? (event.key === "ArrowUp" ? document.querySelector("#search") : null))?.focus();
}

export const List = ({ children }) =>
  html`<ul class="rows" onKeyDown=${step}>
    ${children}
  </ul>`;

/** With a `selection` from `useSelection`, each row has a box to tick. */
export const Rows = ({ records, selection }) =>
  html`<${List}>${records.map((record) => html`<${Row} key=${record.id} record=${record} selection=${selection} />`)}<//>`;
