// How much waits in the review.
import { get } from "../api.js";
import { html } from "../preact.js";
import { useApp, useLoad } from "../state.js";
import { number } from "../words.js";

// A run of writes is counted once, after it.
const PAUSE_MS = 400;

/** A key for one project can read `global`, but can settle nothing there. */
export const reviewScope = ({ scope, access }) => ({ ...scope, include_global: !access.project });

export const waitingIn = (review) => Object.values(review.counts).reduce((sum, one) => sum + one);

/** Counted again at each change of `section`, since a stream of events of its own would take up a connection. */
export function Waiting({ section }) {
  const app = useApp();
  const query = { ...reviewScope(app), limit: 0, compare: section === "review" ? app.params.compare : null };
  const { data } = useLoad(["waiting", query, section], (signal) => get("v1/review", query, signal), { delay: PAUSE_MS });
  const total = data ? waitingIn(data) : 0;
  return total > 0 && html`<span class="badge warning waiting">${number(total)}</span>`;
}
