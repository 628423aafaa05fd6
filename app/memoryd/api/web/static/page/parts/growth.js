// How many of today's records there were on each day.
import { html, useState } from "../preact.js";
import { count, day, number } from "../words.js";

const DAY = 86_400_000;
const SHORTEST_SPAN = 7 * DAY;
const MOST_POINTS = 240;

function series(byDay) {
  const added = Object.entries(byDay).map(([date, records]) => [Date.parse(date), records]);
  const end = Math.max(Math.floor(Date.now() / DAY) * DAY, added.at(-1)?.[0] ?? 0);
  const days = Math.max(end - (added[0]?.[0] ?? end) + DAY, SHORTEST_SPAN) / DAY;
  const steps = Math.min(days, MOST_POINTS);
  let total = 0;
  let next = 0;
  return Array.from({ length: steps + 1 }, (_, step) => {
    const time = end - Math.round(days * (1 - step / steps)) * DAY;
    while (added[next]?.[0] <= time) total += added[next++][1];
    return { time, total };
  });
}

export function Growth({ byDay }) {
  const [pointed, setPointed] = useState(null);
  const points = series(byDay);
  const [first, last] = [points[0], points.at(-1)];
  const x = (index) => (100 * index) / (points.length - 1);
  const line = points.map(({ total }, index) => `${x(index)},${100 - (96 * total) / (last.total || 1)}`).join(" ");
  const point = (event) => {
    const { left, width } = event.currentTarget.getBoundingClientRect();
    setPointed(Math.round(((event.clientX - left) / width) * (points.length - 1)));
  };
  const shown = points[pointed] ?? last;
  const summary = `${count(last.total, "record")} created since ${day(first.time, "UTC")}`;
  return html`
    <figure class="growth">
      <figcaption>
        <b>${number(shown.total)}</b> <span class="muted">by ${day(shown.time, "UTC")}, archive included</span>
      </figcaption>
      <svg
        viewBox="0 0 100 100"
        preserveAspectRatio="none"
        role="img"
        aria-label=${summary}
        onPointerMove=${point}
        onPointerLeave=${() => setPointed(null)}
      >
        <polygon points="0,100 ${line} 100,100" />
        <polyline points=${line} />
        ${points[pointed] && html`<line x1=${x(pointed)} x2=${x(pointed)} y1="0" y2="100" />`}
      </svg>
      <p class="meta spread"><span>${day(first.time, "UTC")}</span><span>${day(last.time, "UTC")}</span></p>
    </figure>
  `;
}
