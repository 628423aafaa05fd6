// What views share: the chosen scope, and hooks for reading from and writing to the API.
import { traffic } from "./api.js";
import { createContext, useContext, useEffect, useLayoutEffect, useRef, useState } from "./preact.js";

export const App = createContext();

/** `{user, project, scope, projects, access, params, to, notify}`. No `project` means all of the user's. */
export const useApp = () => useContext(App);

const REMEMBERED = 40;
const remembered = new Map();
for (const type of ["write", "unauthorized"]) traffic.addEventListener(type, () => remembered.clear());

/**
 * Runs `load(signal)` when `key` changes, and again after any write from this page. Meanwhile the last data stays, or
 * what this key gave before, so that typing does not flicker and Back finds its place. `reload` lets a load that is
 * under way finish first, or a busy agent's events would keep a slow one from ever being shown.
 */
export function useLoad(key, load, { delay = 0 } = {}) {
  const name = JSON.stringify(key);
  const [state, setState] = useState({});
  const [round, setRound] = useState(0);
  const flight = useRef({}).current;
  const restart = () => setRound((count) => count + 1);
  const reload = () => (flight.isUnderWay ? (flight.again = true) : restart());
  const isFirst = useRef(true);
  useEffect(() => {
    traffic.addEventListener("write", restart);
    return () => traffic.removeEventListener("write", restart);
  }, []);
  useLayoutEffect(() => {
    const stop = new AbortController();
    Object.assign(flight, { isUnderWay: true, again: false });
    const run = async () => {
      const outcome = await load(stop.signal).then(
        (data) => ({ data }),
        (error) => ({ error }),
      );
      if (stop.signal.aborted) return;
      remembered.delete(name);
      if (outcome.data) remembered.set(name, outcome.data);
      if (remembered.size > REMEMBERED) remembered.delete(remembered.keys().next().value);
      setState({ ...outcome, name });
      flight.isUnderWay = false;
      if (flight.again) restart();
    };
    const timer = setTimeout(run, isFirst.current ? 0 : delay);
    isFirst.current = false;
    return () => {
      clearTimeout(timer);
      stop.abort();
    };
  }, [name, round]);
  const busy = state.name !== name;
  return { data: (busy && remembered.get(name)) || state.data, error: busy ? null : state.error, busy, reload };
}

/** `run(work)` does one piece of work at a time, and keeps its failure in `error`. */
export function useAction() {
  const [state, setState] = useState({});
  const running = useRef(false);
  const run = async (work) => {
    if (running.current) return;
    running.current = true;
    setState({ busy: true });
    setState(
      await work().then(
        () => ({}),
        (error) => ({ error }),
      ),
    );
    running.current = false;
  };
  return { ...state, run };
}

export function useTitle(title) {
  useEffect(() => {
    document.title = `${title} · memoryd`;
  }, [title]);
}
