// The form for importing, and the area that takes files and folders.
import { html, useState } from "../preact.js";
import { useApp } from "../state.js";
import { enqueue, listingOfChosen, listingOfDropped, useUploads } from "../uploads.js";
import { Card, Check, Select, SuggestingInput } from "./basics.js";
import { ImportReport } from "./import-report.js";

const ON_CONFLICT = [
  ["newer", "Take the newer one"],
  ["keep", "Keep the stored one"],
  ["replace", "Take the file’s"],
];
const ENCODINGS = [
  ["windows-1250", "Central European (windows-1250)"],
  ["windows-1251", "Cyrillic (windows-1251)"],
  ["windows-1252", "Western European (windows-1252)"],
  ["windows-1253", "Greek (windows-1253)"],
  ["windows-1254", "Turkish (windows-1254)"],
  ["windows-1255", "Hebrew (windows-1255)"],
  ["windows-1256", "Arabic (windows-1256)"],
  ["windows-1257", "Baltic (windows-1257)"],
  ["gb18030", "Simplified Chinese (GB18030)"],
  ["big5", "Traditional Chinese (Big5)"],
  ["cp932", "Japanese (Shift JIS)"],
  ["cp949", "Korean (EUC-KR)"],
];

export function Import() {
  const { access, user, project, projects } = useApp();
  const [typed, setTyped] = useState(project ?? "");
  const [gathers, setGathers] = useState(false);
  const [onConflict, setOnConflict] = useState("newer");
  const [encoding, setEncoding] = useState("");
  const [dryRun, setDryRun] = useState(false);
  const uploads = useUploads().filter((one) => one.query.user === user);
  const into = typed.trim();
  const query = {
    user,
    default_project: into,
    project: gathers ? into : undefined,
    on_conflict: onConflict,
    encoding,
    dry_run: dryRun,
  };
  // That a folder is an update was said of one project, and must not overwrite another's.
  const answerFor = (upload) => (upload.query.default_project === into ? upload.isUpdate : undefined);
  // With the form as it is now, since a preview or a question may have led the reader to change it.
  const report = (upload) =>
    html`<${ImportReport}
      upload=${upload}
      onImport=${() => enqueue(upload.listing, { ...query, dry_run: false }, answerFor(upload))}
      onAnswer=${(isUpdate) => enqueue(upload.listing, query, isUpdate && answerFor({ ...upload, isUpdate }))}
    />`;
  return html`
    <${Card} title="Import">
      <p class="muted">
        Records go to the user <b>${user}</b>. Formats are detected, and importing twice adds nothing.
      </p>
      <div class="fields">
        <${SuggestingInput}
          label="Into the project"
          placeholder="Choose or type one"
          values=${projects.map((one) => one.project)}
          readonly=${Boolean(access.project)}
          value=${typed}
          onChange=${setTyped}
        />
        <${Select} label="If a record differs" options=${ON_CONFLICT} value=${onConflict} onChange=${setOnConflict} />
        <${Select} label="Encoding" any="Detect" options=${ENCODINGS} value=${encoding} onChange=${setEncoding} />
      </div>
      ${into
        ? html`<${Check}
            label="Put everything in this project, even records that name another"
            checked=${gathers}
            onChange=${setGathers}
          />`
        : html`<p class="muted">
            With no project, records go to the one that they name, or whose root folder you drop. The rest go
            to <b>global</b>.
          </p>`}
      <${Check} label="Only report what would happen" checked=${dryRun} onChange=${setDryRun} />
      <${DropArea} onListing=${(listing) => enqueue(listing, query)} />
      <div class="stack" role="status">${uploads.map(report)}</div>
    <//>
  `;
}

function DropArea({ onListing }) {
  const [isOver, setOver] = useState(false);
  const dropped = (event) => {
    event.preventDefault();
    setOver(false);
    if (event.dataTransfer.types.includes("Files")) onListing(listingOfDropped(event.dataTransfer));
  };
  const chosen = ({ target }) => {
    onListing(listingOfChosen([...target.files]));
    target.value = "";
  };
  return html`
    <div
      class=${isOver ? "drop over" : "drop"}
      onDragOver=${() => setOver(true)}
      onDragLeave=${() => setOver(false)}
      onDrop=${dropped}
    >
      <p>Drop files or folders here. Of a project’s root, only its memory is sent.</p>
      <div class="actions">
        <label class="button"><input class="unseen" type="file" multiple onChange=${chosen} />Choose files</label>
        <label class="button">
          <input class="unseen" type="file" webkitdirectory=${true} onChange=${chosen} />Choose a folder
        </label>
      </div>
    </div>
  `;
}
