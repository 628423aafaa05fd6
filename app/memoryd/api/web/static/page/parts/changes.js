// The differences between two versions of a record.
import { diffWordsWithSpace } from "../../vendor/diff/libesm/diff/word.js";
import { html, useMemo } from "../preact.js";
import { isEmpty, label } from "../words.js";

/** The fields that are memoryd's to set. They are not edited, and make no version. */
export const UNVERSIONED = [
  "id",
  "version",
  "user",
  "project",
  "updated_at",
  "verified_at",
  "archived_at",
  "stale",
  "superseded_by",
  "synced_from",
];
const PROSE = ["title", "content"];
const AROUND = 160;
const PATIENCE_MS = 150;

function shown(value) {
  if (isEmpty(value)) return "";
  if (typeof value !== "object") return String(value);
  if (!Array.isArray(value))
    return Object.entries(value)
      .map(([name, one]) => `${name}: ${JSON.stringify(one)}`)
      .join("\n");
  if (typeof value[0] === "string") return value.join(", ");
  return value.map(({ type, to, url }) => `${type ?? "link"} → ${to ?? url}`).join("\n");
}

function pieces(before, after, byWord) {
  const whole = [
    { removed: true, value: before },
    { added: true, value: after },
  ];
  return (byWord && diffWordsWithSpace(before, after, { timeout: PATIENCE_MS })) || whole;
}

function Piece({ piece: { value, added, removed }, isFirst, isLast }) {
  if (!value) return null;
  if (added) return html`<ins>${value}</ins>`;
  if (removed) return html`<del>${value}</del>`;
  if (value.length < 3 * AROUND) return value;
  return html`${!isFirst && value.slice(0, AROUND)}<span class="muted"> […] </span>${!isLast && value.slice(-AROUND)}`;
}

export const changedFields = (before, after) =>
  Object.keys(after).filter(
    (name) => !UNVERSIONED.includes(name) && JSON.stringify(before[name]) !== JSON.stringify(after[name]),
  );

const differences = (before, after) =>
  changedFields(before, after).map((name) => [
    name,
    pieces(shown(before[name]), shown(after[name]), PROSE.includes(name) || typeof after[name] === "object"),
  ]);

export function Changes({ before, after }) {
  const changed = useMemo(() => differences(before, after), [before.version, after.version]);
  if (!changed.length) return html`<p class="muted">Only its times changed.</p>`;
  return html`
    <dl class="changes">
      ${changed.map(
        ([name, some]) => html`
          <dt>${label(name)}</dt>
          <dd class="text" dir="auto">
            ${some.map(
              (piece, index) => html`<${Piece} piece=${piece} isFirst=${!index} isLast=${index === some.length - 1} />`,
            )}
          </dd>
        `,
      )}
    </dl>
  `;
}
