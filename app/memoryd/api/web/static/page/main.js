// Finds out what the caller may see, chooses the scope, and shows the view that the address names.
import { get, savedKey, saveKey, traffic } from "./api.js";
import { Empty, Failure, focusFirst } from "./parts/basics.js";
import { Sidebar } from "./parts/sidebar.js";
import { Undo } from "./parts/undo.js";
import { html, render, useEffect, useErrorBoundary, useLayoutEffect, useRef, useState } from "./preact.js";
import { address, amend, go, useRoute } from "./route.js";
import { App, useLoad } from "./state.js";
import { Board } from "./views/board.js";
import { Context } from "./views/context.js";
import { Data } from "./views/data.js";
import { Edit } from "./views/edit.js";
import { Key } from "./views/key.js";
import { Overview } from "./views/overview.js";
import { Record } from "./views/record.js";
import { Records } from "./views/records.js";
import { Review } from "./views/review.js";
import { Session } from "./views/session.js";
import { Sessions } from "./views/sessions.js";

const VIEWS = new Map([
  ["", Overview],
  ["records", Records],
  ["records/:id", Record],
  ["records/:id/edit", Edit],
  ["new", Edit],
  ["review", Review],
  ["context", Context],
  ["sessions", Sessions],
  ["sessions/:id", Session],
  ["board", Board],
  ["data", Data],
]);
const NOTICE_MS = 5000;
const MOST_USERS = 200;

/** Any reply can say that the key is missing or revoked. Then nothing stays on the page but the question. */
function Page() {
  const [refusal, setRefusal] = useState();
  useLayoutEffect(() => traffic.addEventListener("unauthorized", (event) => setRefusal(event.detail)), []);
  const use = (key, options) => {
    saveKey(key, options);
    setRefusal();
  };
  return refusal ? html`<${Key} refusal=${savedKey() && refusal} onKey=${use} />` : html`<${Store} />`;
}

function Store() {
  const route = useRoute();
  const store = useLoad(["store", route.params.user], async (signal) => {
    const access = await get("v1/access", {}, signal);
    const listed = access.all_users ? await get("v1/users", { limit: MOST_USERS }, signal) : { users: [] };
    const users = listed.users.map((one) => one.user);
    const user = access.user ?? (route.params.user || firstUser(users));
    const [{ projects }, health] = await Promise.all([get("v1/projects", { user }, signal), get("health", {}, signal)]);
    return { access, projects, health, usualUser: user, users: listed.next_cursor ? null : users };
  });
  useLayoutEffect(() => {
    // Agents may have made new projects while the reader was in another window.
    addEventListener("focus", store.reload);
    return () => removeEventListener("focus", store.reload);
  }, []);
  // A reload that fails must not take away a form that is being filled in.
  const known = useRef();
  known.current = store.data ?? known.current;
  if (known.current) return html`<${Scoped} ...${known.current} route=${route} refresh=${store.reload} />`;
  return html`<main class="alone"><${Failure} error=${store.error} retry=${store.reload} /></main>`;
}

const firstUser = (users) => (users.includes("default") ? "default" : (users[0] ?? "default"));

function Scoped({ access, projects, users, usualUser, health, route, refresh }) {
  const { path, params, arrival } = route;
  const [notice, setNotice] = useState();
  const main = useRef();
  const user = access.user ?? (params.user || usualUser);
  const project = access.project ?? (params.project || undefined);
  const app = {
    access,
    user,
    project,
    params,
    refresh,
    projects: projects.filter((one) => one.user === user),
    scope: project ? { user, project } : { user, all_projects: true },
    to: (path, more) => address(path, { user, project, ...more }),
    notify: (text) => setNotice({ text }),
  };

  useEffect(() => {
    const timer = setTimeout(setNotice, NOTICE_MS);
    return () => clearTimeout(timer);
  }, [notice]);
  useEffect(() => {
    // Once named, the user stays put when the records that it was chosen for are cleared.
    if (!params.user && projects.length) amend({ user });
  }, [params.user, projects.length]);
  useLayoutEffect(() => {
    const search = (event) => {
      if (
        event.key !== "/" ||
        event.ctrlKey ||
        event.metaKey ||
        event.target.closest("input, textarea, select, dialog")
      )
        return;
      event.preventDefault();
      const box = document.querySelector("#search");
      box ? box.select() : go(app.to(["records"]));
    };
    addEventListener("keydown", search);
    return () => removeEventListener("keydown", search);
  });
  useLayoutEffect(() => {
    if (document.activeElement.closest(".scope")) return;
    if (!focusFirst() && arrival) main.current.focus({ preventScroll: true });
  }, [arrival]);

  const named = VIEWS.get(path.map((part, index) => (index === 1 ? ":id" : part)).join("/")) ?? Missing;
  const View = named === Edit && access.read_only ? ReadOnly : named;
  const warnings = [
    ...health.problems,
    ...(health.enabled ? [] : ["Memory is turned off: nothing is stored or recalled."]),
  ];
  return html`
    <${App.Provider} value=${app}>
      <button class="skip" onClick=${() => main.current.focus()}>Skip to content</button>
      <${Sidebar} section=${path[0] ?? ""} users=${users} version=${health.version} />
      <main ref=${main} tabindex="-1">
        ${warnings.map((text) => html`<p class="banner warning">${text}</p>`)}
        <${Contained} key=${JSON.stringify([user, project, path])}><${View} id=${path[1]} /><//>
      </main>
      <div class="notice" role="status">${notice && html`<p>${notice.text}</p>`}<${Undo} notify=${app.notify} /></div>
    <//>
  `;
}

/** A fault in one view leaves the rest of the page usable. */
function Contained({ children }) {
  const [error, retry] = useErrorBoundary(console.error);
  return error ? html`<${Failure} error=${error} retry=${retry} />` : children;
}

const Missing = () => html`<${Empty} title="There is no such page">Choose a view from the menu.<//>`;

const ReadOnly = () => html`<${Empty} title="This key can only read">Adding or editing a record needs another.<//>`;

// A file dropped beside the import area would otherwise replace the page.
for (const type of ["dragover", "drop"]) {
  addEventListener(type, (event) => event.dataTransfer.types.includes("Files") && event.preventDefault());
}
render(html`<${Page} />`, document.querySelector("#app"));
