// The event stream. It is read with fetch, since EventSource cannot send a key.
import { createParser } from "../vendor/eventsource-parser/index.js";
import { get, request } from "./api.js";
import { useEffect, useRef, useState } from "./preact.js";
import { useApp } from "./state.js";

const RETRY_MS = 3000;
// An import makes thousands of events a second. They are handed over in bunches.
const BUNCH_MS = 700;
// A view loads and starts listening at about the same time. Starting a little earlier leaves no gap between the two.
const OVERLAP = 20;

function useVisible() {
  const [visible, setVisible] = useState(!document.hidden);
  useEffect(() => {
    const changed = () => setVisible(!document.hidden);
    document.addEventListener("visibilitychange", changed);
    return () => document.removeEventListener("visibilitychange", changed);
  }, []);
  return visible;
}

/**
 * Calls `handle(events)` for what happens in the chosen scope, starting `back` changes ago. Returns whether it is
 * connected. A hidden tab lets go, because a browser has only six connections for all of a server's tabs.
 */
export function useEvents(handle, { back = OVERLAP } = {}) {
  const { user, project } = useApp();
  const [live, setLive] = useState(false);
  const latest = useRef({}).current;
  latest.handle = handle;
  const visible = useVisible();
  useEffect(() => {
    if (!visible) return;
    const stop = new AbortController();
    const { signal } = stop;
    const waiting = [];
    let timer;
    const handOver = () => {
      timer = waiting.length ? setTimeout(handOver, BUNCH_MS) : null;
      if (waiting.length) latest.handle(waiting.splice(0));
    };

    async function start() {
      const { position } = await get("v1/events/page", { user, project }, signal);
      const after = Math.max(position - back, 0);
      const { events } = await get("v1/events/page", { user, project, after }, signal);
      return events[0]?.type === "reset" ? 0 : after;
    }

    async function listen() {
      latest.after ??= await start();
      const response = await request("GET", "v1/events", { query: { user, project, after: latest.after }, signal });
      const reader = response.body.pipeThrough(new TextDecoderStream()).getReader();
      const parser = createParser({ onEvent: ({ data }) => waiting.push(JSON.parse(data)) });
      setLive(true);
      for (let chunk; !(chunk = await reader.read()).done;) {
        parser.feed(chunk.value);
        latest.after = waiting.at(-1)?.id ?? latest.after;
        if (!timer) handOver();
      }
    }

    (async () => {
      while (!signal.aborted) {
        await listen().catch(() => {}); // shown as not being live, and tried again
        if (!signal.aborted) setLive(false);
        await new Promise((resolve) => setTimeout(resolve, RETRY_MS));
      }
    })();
    return () => stop.abort();
  }, [visible]);
  return live;
}
