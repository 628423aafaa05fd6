// Changes that can be undone. Each is held back for a few seconds, so undoing one is never sending it, and leaves no
// trace. Nothing is reported as done before the server has said so.
import { traffic } from "../api.js";
import { html, useLayoutEffect, useMemo, useState } from "../preact.js";

const HOLD_SECONDS = 8;

// The one that is waiting, if any, is the last. Those before it are being sent, in order.
const jobs = [];
// They stay until they are dismissed, since the reader may have looked away.
const failures = [];
let sending = Promise.resolve();
let clock;
const news = new EventTarget();
const announce = (notice) => news.dispatchEvent(new CustomEvent("change", { detail: notice }));
// Apart from a change, so that no list is drawn again for each second or each record.
const showProgress = () => news.dispatchEvent(new Event("progress"));
const waiting = () => jobs.find((job) => job.secondsLeft > 0);

// If the reader leaves all the same, what was not sent stays as it was.
addEventListener("beforeunload", (event) => jobs.length && event.preventDefault());

/**
 * Runs the async `send(report)` in a few seconds, unless it is undone first. A change that is already waiting goes at once.
 *
 * `doing` is such as "Deleting 3 records". `send` returns the sentence that says what was done, or throws, and may
 * `report` its progress as text. `preview` maps ids to their records as they will be, or to null for those that leave.
 */
export function holdBack({ doing, send, preview = new Map() }) {
  sendNow();
  const job = { doing, send, preview, secondsLeft: HOLD_SECONDS };
  jobs.push(job);
  clock = setInterval(() => {
    job.secondsLeft > 1 ? job.secondsLeft-- : sendNow();
    showProgress();
  }, 1000);
  announce();
}

function sendNow() {
  const job = waiting();
  if (!job) return;
  clearInterval(clock);
  job.secondsLeft = 0;
  const report = (progress) => {
    job.progress = progress;
    showProgress();
  };
  sending = sending.then(async () => {
    const done = await job.send(report).catch((error) => {
      failures.push(`${job.doing}: ${error.message}`);
      job.preview.clear();
    });
    jobs.shift();
    traffic.dispatchEvent(new Event("write"));
    announce(done);
  });
  announce();
}

function undo() {
  if (!waiting()) return;
  clearInterval(clock);
  jobs.pop().preview.clear();
  announce("Undone. Nothing was changed.");
}

function dismiss() {
  failures.length = 0;
  announce();
}

function useNews(type, notify) {
  const [, setRound] = useState(0);
  useLayoutEffect(() => {
    const changed = ({ detail }) => {
      setRound((count) => count + 1);
      if (detail) notify?.(detail);
    };
    news.addEventListener(type, changed);
    return () => news.removeEventListener(type, changed);
  }, []);
}

/** The records as they will be once the changes that are held back, or on their way, are made. */
export const previewed = (records, among = jobs) =>
  among.reduce(
    (some, { preview }) => some.map((one) => (preview.has(one.id) ? preview.get(one.id) : one)).filter(Boolean),
    records,
  );

/** `previewed`, for a view. A change that has been sent still counts until `records` is loaded again. */
export function usePreviewed(records) {
  useNews("change");
  const since = useMemo(() => new Set(), [records]);
  for (const job of jobs) since.add(job);
  return previewed(records, [...since]);
}

/** The offer to undo, then the progress, and any failure. */
export function Undo({ notify }) {
  useNews("change", notify);
  useNews("progress");
  useLayoutEffect(() => {
    const undoByKey = (event) => {
      const isTyping = event.target.matches("textarea, input:not([type=checkbox])") && event.target.value;
      if (event.key !== "z" || !(event.ctrlKey || event.metaKey) || isTyping || !waiting()) return;
      event.preventDefault();
      undo();
    };
    addEventListener("keydown", undoByKey);
    return () => removeEventListener("keydown", undoByKey);
  }, []);
  return html`
    ${failures.length > 0 &&
    html`<p class="failure" role="alert">
      <span>${failures.join(" ")}</span><button class="small" onClick=${dismiss}>Dismiss</button>
    </p>`}
    ${jobs.map((job) =>
      job.secondsLeft
        ? html`<p>
            <span>${job.doing}<span aria-hidden="true"> in ${`${job.secondsLeft}\u00a0s`}</span></span>
            <button class="small" aria-keyshortcuts="Control+Z" onClick=${undo}>Undo</button>
            <button class="small" onClick=${sendNow}>Do it now</button>
          </p>`
        : html`<p><span>${job.doing}… <span aria-hidden="true">${job.progress}</span></span></p>`,
    )}
  `;
}
