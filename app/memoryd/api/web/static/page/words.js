// Numbers, times and records as people read them.

export const number = (value) => value.toLocaleString("en");

export const count = (value, noun) => `${number(value)} ${noun}${value === 1 ? "" : "s"}`;

export const day = (time, timeZone) => new Date(time).toLocaleDateString("en", { dateStyle: "medium", timeZone });

export const moment = (time) => new Date(time).toLocaleString("en", { dateStyle: "medium", timeStyle: "short" });

const RELATIVE = new Intl.RelativeTimeFormat("en");

export function ago(time) {
  const minutes = (new Date(time) - Date.now()) / 60_000;
  const size = Math.abs(minutes);
  if (size < 1) return "just now";
  if (size < 60) return RELATIVE.format(Math.trunc(minutes), "minute");
  if (size < 1440) return RELATIVE.format(Math.trunc(minutes / 60), "hour");
  return size < 14 * 1440 ? RELATIVE.format(Math.trunc(minutes / 1440), "day") : day(time);
}

/** Ends at a word, unless that would drop more than a long word's worth. */
export function cut(text, length) {
  if (text.length <= length) return text;
  const space = text.lastIndexOf(" ", length);
  const end = space > 0 && space > length - 20 ? space : length;
  return `${text.slice(0, end).replace(/\p{Cs}$/u, "")}…`;
}

const TURN_TYPES = [
  [/_(output|result)$/, "Tool result"],
  [/(_call|^tool_use)$/, "Tool call"],
  [/^reasoning$/, "Reasoning"],
];

/** What a turn with no text is. Its metadata is the application's own, so only the usual shapes are recognised. */
function textlessTurn({ metadata = {}, author }) {
  const item = metadata.item ?? metadata;
  const calls = Array.isArray(item.tool_calls) ? item.tool_calls : [item];
  const names = calls.map((call) => call?.tool ?? call?.function?.name ?? call?.name).filter((name) => typeof name === "string");
  const what =
    TURN_TYPES.find(([pattern]) => typeof item.type === "string" && pattern.test(item.type))?.[1] ??
    (author === "tool" ? "Tool result" : (item.tool || item.tool_calls) && names.length > 0 && "Tool call");
  if (!what) return `No text: ${JSON.stringify(metadata)}`;
  return names.length ? `${what}: ${names.join(", ")}` : what;
}

export const hasText = (record) => Boolean(record.title?.trim() || record.content.trim());

export const headline = (record, length = 120) =>
  cut(record.title?.trim() || record.content.trim() || textlessTurn(record), length);

/** `pr_number` as "Pr number", `in_progress` as "In progress". */
export const label = (name) => name[0].toUpperCase() + name.slice(1).replaceAll("_", " ");

export const asText = (value) => (typeof value === "string" ? value : JSON.stringify(value));

export const isEmpty = (value) =>
  value === null ||
  value === undefined ||
  value === false ||
  (typeof value !== "number" && value !== true && !Object.keys(value).length);
