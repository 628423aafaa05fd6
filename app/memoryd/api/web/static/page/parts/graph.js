// A record among its neighbours. The list below the drawing says the same in words, and holds those that do not fit.
import { html } from "../preact.js";
import { useApp } from "../state.js";
import { cut, headline } from "../words.js";
import { RecordLink } from "./rows.js";

const IN_A_ROW = 3;

const percent = ({ x, y }) => ({ left: `${x}%`, top: `${y}%` });
const between = (from, to, share) => ({ x: from.x + (to.x - from.x) * share, y: from.y + (to.y - from.y) * share });

/** The record in the middle, with its neighbours in a row above and, if there are more, a row below. */
function layOut(record, drawn) {
  const above = drawn.length > IN_A_ROW ? Math.ceil(drawn.length / 2) : IN_A_ROW;
  const rows = [drawn.slice(0, above), drawn.slice(above)];
  const places = new Map([[record.id, { x: 50, y: rows[1].length ? 50 : 90 }]]);
  rows.forEach((row, isBelow) => {
    const y = isBelow ? 91 : rows[1].length ? 9 : 14;
    row.forEach((one, index) => places.set(one.id, { x: (100 * (index + 0.5)) / row.length, y }));
  });
  return places;
}

function Edge({ from, to, isInward }) {
  const line = (end, rest) => html`<line x1="${from.x}%" y1="${from.y}%" x2="${end.x}%" y2="${end.y}%" ...${rest} />`;
  return [line(to), line(between(from, to, isInward ? 0.78 : 0.68), { "marker-end": "url(#arrow)" })];
}

function Drawing({ record, related }) {
  const { to } = useApp();
  const drawn = related.records.slice(0, 2 * IN_A_ROW);
  const places = layOut(record, drawn);
  const own = related.relations.filter(
    (edge) => places.has(edge.source) && places.has(edge.to) && (edge.source === record.id) !== (edge.to === record.id),
  );
  const types = (id) => own.filter((edge) => edge.source === id || edge.to === id).map((edge) => edge.type);
  return html`
    <div class=${drawn.length > IN_A_ROW ? "graph" : "graph low"} aria-hidden="true">
      <svg>
        <marker id="arrow" viewBox="0 0 8 8" refX="6" refY="4" markerWidth="7" markerHeight="7" orient="auto">
          <path d="M0 0 8 4 0 8z" />
        </marker>
        ${own.map(
          (edge) =>
            html`<${Edge} from=${places.get(edge.source)} to=${places.get(edge.to)} isInward=${edge.to === record.id} />`,
        )}
      </svg>
      ${drawn.map(
        (one) => html`
          <span class="edge" style=${percent(between(places.get(record.id), places.get(one.id), 0.44))}>
            ${cut(types(one.id).join(", "), 24)}</span>
          <a class="node" tabindex="-1" style=${percent(places.get(one.id))} href=${to(["records", one.id])}>
            <span>${headline(one, 80)}</span></a>
        `,
      )}
      <span class="node self" style=${percent(places.get(record.id))}><span>This record</span></span>
    </div>
  `;
}

export function Graph({ record, related }) {
  const others = new Map(related.records.map((one) => [one.id, one]));
  const name = (id) => {
    if (id === record.id) return html`<span class="muted">This record</span>`;
    return others.has(id) ? html`<${RecordLink} record=${others.get(id)} length=${80} />` : html`<code>${id}</code>`;
  };
  const edges = [
    ...record.relations.map((relation) => ({ source: record.id, ...relation })),
    ...related.relations.filter((edge) => edge.to === record.id && edge.source !== record.id),
  ];
  return html`
    ${others.size > 0 && html`<${Drawing} record=${record} related=${related} />`}
    <ul class="lines">
      ${edges.map(
        (edge) =>
          html`<li>
            <p>${name(edge.source)} <span class="badge">${edge.type}</span> ${name(edge.to)}</p>
          </li>`,
      )}
    </ul>
    ${related.truncated && html`<p class="muted">There are more relations than are listed here.</p>`}
  `;
}
