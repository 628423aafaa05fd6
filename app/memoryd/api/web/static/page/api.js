// The REST API. Addresses are relative, so the page also works under a proxy's path.

const KEY = "memoryd-key";

export class Problem extends Error {
  constructor({ detail, code, status, record }) {
    super(detail);
    Object.assign(this, { code, status, record });
  }
}

/** Tells of a "write" that succeeded, and of an "unauthorized" reply. */
export const traffic = new EventTarget();

export const savedKey = () => sessionStorage.getItem(KEY) ?? localStorage.getItem(KEY);

export function saveKey(key, { lasting = false } = {}) {
  for (const storage of [sessionStorage, localStorage]) storage.removeItem(KEY);
  if (key) (lasting ? localStorage : sessionStorage).setItem(KEY, key);
}

// A key that is not remembered is in each tab's own storage, so the tabs must be told.
const otherTabs = new BroadcastChannel(KEY);
otherTabs.onmessage = signOut;

function signOut() {
  saveKey(null);
  location.reload();
}

/** In every tab of this browser. */
export function forgetKey() {
  otherTabs.postMessage("forget");
  signOut();
}

export const isBlank = (value) => value === undefined || value === null || value === "";

export function queryString(values) {
  const pairs = Object.entries(values).flatMap(([name, value]) => [value].flat().map((one) => [name, one]));
  const text = new URLSearchParams(pairs.filter(([, value]) => !isBlank(value))).toString();
  return text && `?${text}`;
}

/** Keeps whole numbers that a double would round, so that an edit sends them back as they were. */
export function parseJson(text) {
  if (!JSON.rawJSON || !/\d{16}/.test(text)) return JSON.parse(text);
  const isLong = (value, source) => typeof value === "number" && !Number.isSafeInteger(value) && /^-?\d+$/.test(source);
  return JSON.parse(text, (_, value, { source }) => (isLong(value, source) ? JSON.rawJSON(source) : value));
}

export async function request(method, path, { query = {}, json, file, signal, idempotencyKey } = {}) {
  const key = savedKey();
  const headers = {
    ...(key && { Authorization: `Bearer ${key}` }),
    ...(json && { "Content-Type": "application/json" }),
    ...(idempotencyKey && { "Idempotency-Key": idempotencyKey }),
  };
  const body = json ? JSON.stringify(json) : file;
  const response = await fetch(path + queryString(query), { method, headers, body, signal, cache: "no-store" }).catch(
    () => {
      throw new Problem({ code: "unreachable", detail: "memoryd did not answer. Check that it is running." });
    },
  );
  if (response.ok) return response;
  const said = await response
    .text()
    .then(parseJson)
    .catch(() => null);
  const problem = new Problem({ status: response.status, detail: `The server answered ${response.status}.`, ...said });
  if (response.status === 401) traffic.dispatchEvent(new CustomEvent("unauthorized", { detail: problem }));
  throw problem;
}

const reply = async (...call) => parseJson(await (await request(...call)).text());

export const get = (path, query, signal) => reply("GET", path, { query, signal });

/** A POST that changes nothing. */
export const ask = (path, json, signal) => reply("POST", path, { json, signal });

export async function write(method, path, options) {
  const result = await reply(method, path, options);
  traffic.dispatchEvent(new Event("write"));
  return result;
}

/** For a `catch`: a record that has been deleted gives nothing, and any other failure stays one. */
export function ifGone(error) {
  if (error.code !== "not_found") throw error;
}

export const byId = (collection, id, rest = "") => `v1/${collection}/${encodeURIComponent(id)}${rest}`;
