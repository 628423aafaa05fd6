// Addresses such as #/records/<id>?user=ann&project=shop. All that a view shows is in its address.
import { queryString } from "./api.js";
import { useEffect, useLayoutEffect, useState } from "./preact.js";

export const address = (path, params = {}) => `#/${path.map(encodeURIComponent).join("/")}${queryString(params)}`;

function decoded(segment) {
  try {
    return decodeURIComponent(segment);
  } catch {
    return segment;
  }
}

// Browsers limit how often an address may be replaced, and a held key can reach that limit.
let unwritten = null;

function current() {
  const [path, ...query] = (unwritten ?? location.hash).replace(/^#\/?/, "").split("?");
  return {
    path: path.split("/").filter(Boolean).map(decoded),
    params: Object.fromEntries(new URLSearchParams(query.join("?"))),
  };
}

export function go(to) {
  location.hash = to;
}

/** Leaves a view for good, and at once: before it can load again what it has just deleted. */
export function leaveFor(to) {
  history.replaceState(null, "", to);
  dispatchEvent(new HashChangeEvent("hashchange"));
}

let retry;

function writeAddress() {
  clearTimeout(retry);
  if (!unwritten) return;
  try {
    history.replaceState(history.state, "", unwritten);
  } catch {
    // Safari refuses aloud and Chromium in silence. Both are noticed below.
  }
  if (location.href === new URL(unwritten, location).href) unwritten = null;
  else retry = setTimeout(writeAddress, 1000);
}

/** Changes the address without a new step in the history, as typing should. */
export function amend(changes) {
  const { path, params } = current();
  unwritten = address(path, { ...params, ...changes });
  writeAddress();
  dispatchEvent(new Event("amend"));
}

const scrolled = new Map();

export function useRoute() {
  const [route, setRoute] = useState(current);
  useEffect(() => {
    history.scrollRestoration = "manual";
    const amended = () => setRoute((before) => ({ ...before, ...current() }));
    const moved = ({ oldURL }) => {
      unwritten = null;
      scrolled.set(oldURL, scrollY);
      setRoute({ ...current(), arrival: { top: (history.state?.seen && scrolled.get(location.href)) || 0 } });
      history.replaceState({ seen: true }, "");
    };
    history.replaceState({ seen: true }, "");
    addEventListener("amend", amended);
    addEventListener("hashchange", moved);
    amended();
    return () => {
      removeEventListener("amend", amended);
      removeEventListener("hashchange", moved);
    };
  }, []);
  useLayoutEffect(() => {
    if (route.arrival) scrollTo(0, route.arrival.top);
  }, [route.arrival]);
  return route;
}
