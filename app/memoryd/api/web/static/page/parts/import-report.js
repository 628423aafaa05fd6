// What became of one drop of files or folders.
import { html } from "../preact.js";
import { address } from "../route.js";
import { count, cut, number } from "../words.js";
import { Failure } from "./basics.js";

const MOST_OPEN = 5;
// The server's advice names options of the API and of the command. These are the page's controls for them.
const ADVICE = [
  [/^(default_)?project: (string )?/, "The project’s name "],
  [/send its folder each time, or import/, "import"],
  [/(i)mport with on_conflict=replace/i, (_, i) => `${i === "I" ? "C" : "c"}hoose “Take the file’s”`],
  [/, which on_conflict=keep left as it is/, ", which was kept"],
  [/name the file's encoding(, as in --encoding windows-1250| \(--encoding\))/, "choose the file’s encoding above"],
  [/Name a project on the import to put them all in one/, "Tick “Put everything in this project” to gather them"],
  [/name a project on the import/, "tick “Put everything in this project”"],
  [/Name a project to import it/, "Fill in the project to import it"],
  [/name it to import it/g, "drop it by itself to import it"],
  [/name the files or folders to import/, "drop the files or folders that you want"],
  [/With no folder, it counts as/, "It was taken for a later state of"],
];
const inOurWords = (reason) => ADVICE.reduce((text, [theirs, ours]) => text.replace(theirs, ours), reason);

const sum = (files, name) => files.reduce((total, file) => total + file[name], 0);

function counts(files, isTrial) {
  const [imported, updated, skipped] = ["imported", "updated", "skipped"].map((name) => number(sum(files, name)));
  const would = isTrial ? "would be " : "";
  return `${imported} ${would}imported, ${updated} ${would}updated, ${skipped} already here.`;
}

function titleOf(listing) {
  const tops = [...new Set([...listing.keys()].map((path) => path.split("/")[0]))];
  return tops.length > 3 ? `${tops[0]} and ${number(tops.length - 1)} more` : cut(tops.join(", "), 120);
}

export function ImportReport({ upload: { query, listing, isUnderWay, report, error }, onImport, onAnswer }) {
  const isOff = report?.files.some((file) => file.reason);
  const failure = isOff ? new Error("Nothing was stored, because memory is turned off.") : error;
  const state = !listing ? "Looking through it…" : isUnderWay ? "Importing…" : "Waiting its turn";
  return html`
    <div class="import-report">
      <h3 class="actions">
        ${listing?.size ? titleOf(listing) : "A folder"}
        ${report?.files.length === 1 && html`<span class="badge">${report.files[0].format}</span>`}
        ${query.dry_run && html`<span class="badge warning">only a preview</span>`}
      </h3>
      ${failure
        ? html`<${Failure} error=${new Error(inOurWords(failure.message))} />`
        : !report
          ? html`<p class="muted">${state}</p>`
          : report.doubts.length
            ? html`<${Question} doubts=${report.doubts} onAnswer=${onAnswer} />`
            : html`<${Outcome} report=${report} query=${query} onImport=${onImport} />`}
    </div>
  `;
}

const Question = ({ doubts, onAnswer }) => html`
  <p class="banner warning">Nothing is imported yet. Is this a later state of what you imported before?</p>
  ${doubts.map(({ path, reason }) => html`<p>${doubts.length > 1 && path && html`<b>${path}</b>: `}${reason}</p>`)}
  <p class="muted">If it is another project’s, you can first type that project above.</p>
  <div class="actions">
    <button onClick=${() => onAnswer(true)}>Yes, update it</button>
    <button onClick=${() => onAnswer(false)}>No, keep both</button>
  </div>
`;

function Outcome({ report: { files, notes, unread }, query, onImport }) {
  const faults = (name) =>
    files.flatMap((file) =>
      file[name].map((one) => ({ ...one, path: files.length > 1 ? `${file.path}:${one.line}` : `Line ${one.line}` })),
    );
  const [old, unlisted] = [sum(files, "past_retention"), sum(files, "unlisted")];
  const read = files.map((file) => ({ path: file.path, reason: `${counts([file], query.dry_run)} (${file.format})` }));
  return html`
    <p>${files.length ? counts(files, query.dry_run) : "Nothing was imported."}</p>
    <${Destinations} files=${files} isTrial=${query.dry_run} />
    ${notes.map(({ path, reason }) => html`<p class="muted">${path && html`<b>${path}</b>: `}${inOurWords(reason)}</p>`)}
    ${old > 0 &&
    html`<p class="banner warning">Old enough to move to the archive soon: ${count(old, "record")}.</p>`}
    <${Lines} title="error" lines=${faults("errors")} open />
    <${Lines} title="conflict" lines=${faults("conflicts")} open />
    <${Lines} title="remark" lines=${faults("remarks")} open=${faults("remarks").length <= MOST_OPEN} />
    ${unlisted > 0 && html`<p class="muted">And ${number(unlisted)} more.</p>`}
    ${files.length > 1 && html`<${Lines} title="file" ending=" read" lines=${read} />`}
    <${Lines} title="file" ending=" not read" lines=${unread} />
    ${query.dry_run &&
    sum(files, "imported") + sum(files, "updated") > 0 &&
    html`<div><button onClick=${onImport}>Import it</button></div>`}
  `;
}

function Destinations({ files, isTrial }) {
  const byProject = Map.groupBy(
    files.flatMap((file) => file.destinations),
    (one) => one.project,
  );
  const place = ([project, parts], index) => {
    const href = address(["records"], { user: parts[0].user, project });
    const name = isTrial ? html`<b>${project}</b>` : html`<a href=${href}>${project}</a>`;
    return html`${index > 0 && ", "}${number(sum(parts, "entries"))} in ${name}`;
  };
  return (
    byProject.size > 0 &&
    html`<p>
      ${[...byProject].map(place)}.${byProject.has("global") && " Agents see what is in global in every project."}
    </p>`
  );
}

const Lines = ({ title, ending = "", lines, open }) =>
  lines.length > 0 &&
  html`<details open=${open}>
    <summary>${count(lines.length, title)}${ending}</summary>
    <ul class="faults" tabindex="0">
      ${lines.map((one) => html`<li><span class="muted">${one.path}</span> ${inOurWords(one.reason)}</li>`)}
    </ul>
  </details>`;
