import { forgetKey, savedKey } from "../api.js";
import { html } from "../preact.js";
import { address, go } from "../route.js";
import { useApp } from "../state.js";
import { Field, Select } from "./basics.js";
import { Waiting } from "./waiting.js";

const SECTIONS = [
  ["", "Overview", "M2.5 13.5v-5M8 13.5v-11M13.5 13.5v-8"],
  ["records", "Records", "M2.5 3.5h11M2.5 8h11M2.5 12.5h7"],
  ["review", "Review", "M2.5 2.5h11v11h-11zM5.5 8.2l1.8 1.8 3.2-3.8"],
  ["context", "Agent’s view", "M1.5 8Q4 3.5 8 3.5T14.5 8Q12 12.5 8 12.5T1.5 8M8 6.5a1.5 1.5 0 1 0 .01 0"],
  ["sessions", "Sessions", "M8 2a6 6 0 1 0 .01 0M8 5v3l2 1.5"],
  ["board", "Tasks", "M2.5 2.5h4v11h-4zM9.5 2.5h4v7h-4z"],
  ["data", "Import & export", "M5 13V3M2.5 5.5 5 3l2.5 2.5M11 3v10M8.5 10.5 11 13l2.5-2.5"],
];

const distinct = (names) => [...new Set(names.filter(Boolean))].sort();

/** A menu, or a field to type in when there are too many users to list. */
function User({ name, among, onChange }) {
  if (among)
    return html`<${Select} label="User" value=${name} options=${distinct([name, ...among])} onChange=${onChange} />`;
  return html`<${Field} label="User">
    ${(id) => html`<input key=${name} id=${id} defaultValue=${name} onChange=${(event) => onChange(event.target.value)} />`}
  <//>`;
}

export function Sidebar({ section, users, version }) {
  const { access, user, project, projects, params, to } = useApp();
  const here = section === "new" ? "records" : section;
  const choose = (scope) => go(address(here ? [here] : [], { ...scope, q: params.q, budget: params.budget }));
  return html`
    <header class="sidebar">
      <a class="brand" href=${to([])}><img src="static/icon.svg" alt="" />memoryd</a>
      <div class="scope">
        <${User} name=${user} among=${users} onChange=${(user) => choose({ user })} />
        <${Select}
          label="Project"
          value=${project}
          any=${!access.project && "All projects"}
          options=${distinct([project, ...(access.project ? [] : projects.map((one) => one.project))])}
          onChange=${(project) => choose({ user, project })}
        />
      </div>
      <nav aria-label="Views">
        ${SECTIONS.map(
          ([name, title, icon]) => html`
            <a href=${to(name ? [name] : [])} aria-current=${name === here ? "page" : null}>
              <svg viewBox="0 0 16 16" aria-hidden="true"><path d=${icon} /></svg>${title}
              ${name === "review" && html`<${Waiting} section=${here} />`}
            </a>
          `,
        )}
      </nav>
      <div class="about">
        ${access.read_only && html`<span class="badge">read-only</span>`}
        ${savedKey() && html`<button class="link" onClick=${forgetKey}>Forget key</button>`}
        <a href="docs">API</a>
        <span>${version}</span>
      </div>
    </header>
  `;
}
