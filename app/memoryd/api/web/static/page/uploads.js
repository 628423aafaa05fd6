// Files and folders on their way to the store. They wait their turn, and go on if the reader turns to another view.
import { Problem, traffic, write } from "./api.js";
import { useLayoutEffect, useState } from "./preact.js";

// They hold no memory, and can hold more files than all the rest. Only their names are listed.
const NOT_OPENED = [".git", "node_modules", ".venv"];

const unreadable = (path) =>
  new Problem({ detail: `The browser could not read ${path}. It may have been moved, or be a broken link.` });

/** A listing maps each path to a function that gets its file. */
export function listingOfChosen(files) {
  return new Map(
    files.map((file) => {
      const parts = (file.webkitRelativePath || file.name).split("/");
      const last = parts.findIndex((name, depth) => depth && NOT_OPENED.includes(name));
      return [parts.slice(0, last + 1 || undefined).join("/"), async () => file];
    }),
  );
}

/** Call it during the event: a browser empties `dataTransfer` afterwards. */
export async function listingOfDropped({ items, files }) {
  const entries = [...items].filter((item) => item.kind === "file").map((item) => item.webkitGetAsEntry());
  if (!entries.some((entry) => entry?.isDirectory)) return listingOfChosen([...files]);
  const listing = new Map();
  async function list(entry, path) {
    if (entry.isFile || (path !== entry.name && NOT_OPENED.includes(entry.name)))
      return listing.set(path, () => new Promise((...settle) => entry.file(...settle)));
    const reader = entry.createReader();
    const next = () => new Promise((done, fail) => reader.readEntries(done, () => fail(unreadable(path))));
    for (let some; (some = await next()).length; ) await Promise.all(some.map((one) => list(one, `${path}/${one.name}`)));
  }
  const twice = entries.find((entry, index) => entries.findIndex((one) => one.name === entry.name) < index);
  if (twice) throw new Problem({ detail: `Two of these are called ${twice.name}. Drop one at a time.` });
  for (const entry of entries) await list(entry, entry.name);
  return listing;
}

/** The server is given the names, and asks for the files that hold memory. */
async function send({ listing, query, isUpdate }) {
  if (!listing.size) throw new Problem({ detail: "There is no file in that." });
  const files = new Map();
  for (;;) {
    const sent = [...files].map(([path, file]) => [path, file.size]);
    const first = { paths: [...listing.keys()], sent, is_update: isUpdate };
    const body = new Blob([JSON.stringify(first), "\n", ...files.values()]);
    const report = await write("POST", "page/import", { query, file: body });
    if (!report.wanted.length) return report;
    for (const path of report.wanted) files.set(path, await readable(listing.get(path), path));
  }
}

/** A file that cannot be read would fail the request as a server that is down does. */
async function readable(getFile, path) {
  try {
    const file = await getFile();
    await file.slice(0, 1).arrayBuffer();
    return file;
  } catch {
    throw unreadable(path);
  }
}

let uploads = [];
let lastInLine = Promise.resolve();
const changes = new EventTarget();
const changed = () => changes.dispatchEvent(new Event("change"));

export const isUnfinished = (upload) => !upload.report && !upload.error;

const isAsking = (upload) => upload.report?.doubts.length > 0;

/**
 * `listing` may be a promise. `isUpdate` answers the doubts of an earlier try. The reports of earlier uploads give way,
 * unless one of them is still unfinished, and their questions stay until they are answered.
 */
export function enqueue(listing, query, isUpdate) {
  const upload = { query, isUpdate };
  const others = uploads.filter((one) => one.listing !== listing);
  uploads = [...(others.some(isUnfinished) ? others : others.filter(isAsking)), upload];
  const update = (fields) => changed(Object.assign(upload, fields));
  const listed = Promise.resolve(listing).then(
    (listing) => update({ listing }),
    (error) => update({ error }),
  );
  lastInLine = lastInLine.then(async () => {
    await listed;
    if (upload.error) return;
    update({ isUnderWay: true });
    await send(upload).then(
      (report) => update({ report }),
      (error) => update({ error }),
    );
  });
  changed();
}

/** Each is `{query, isUpdate, listing, isUnderWay, report, error}`, as far as it has come. */
export function useUploads() {
  const [, redraw] = useState();
  useLayoutEffect(() => {
    changes.addEventListener("change", redraw);
    return () => changes.removeEventListener("change", redraw);
  }, []);
  return uploads;
}

traffic.addEventListener("unauthorized", () => (uploads = []));
addEventListener("beforeunload", (event) => uploads.some(isUnfinished) && event.preventDefault());
