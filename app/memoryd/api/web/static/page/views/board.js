// The task board. A card moves by its buttons or by dragging; the server decides which moves are allowed.
import { byId, get, write } from "../api.js";
import { useEvents } from "../events.js";
import { Dialog, Failure, Form, Heading, Input, Loaded } from "../parts/basics.js";
import { RecordLink } from "../parts/rows.js";
import { html, useEffect, useRef, useState } from "../preact.js";
import { useAction, useApp, useLoad } from "../state.js";
import { cut, headline, label, number } from "../words.js";

const PAGE = 30;
const MOST = 1000;

export function Board() {
  const { access, user, scope, notify } = useApp();
  // A column shows only its first cards. Those that were added or moved here stay in sight, wherever they rank.
  const [touched, setTouched] = useState([]);
  const keepInSight = (task) => setTouched((ids) => [...ids.filter((id) => id !== task.id), task.id].slice(-PAGE));
  const [limit, setLimit] = useState(PAGE);
  const board = useLoad(["board", scope, limit, touched], async (signal) =>
    withTasks(await get("v1/board", { ...scope, limit }, signal), touched, { scope, signal }),
  );
  useEvents((events) => events.some((event) => event.kind === "task" || !event.kind) && board.reload());
  const action = useAction();
  const [verifying, setVerifying] = useState();
  const [verifier, setVerifier] = useState("");
  const dragged = useRef();
  const moved = useRef();
  useEffect(() => {
    // A moved card is a new element in another column, and the keyboard should follow it there.
    const card =
      moved.current &&
      document.querySelector(`[data-stage="${moved.current.to}"] [data-id="${CSS.escape(moved.current.id)}"]`);
    if (!card) return;
    [...card.querySelectorAll("button")].at(-1)?.focus();
    moved.current = null;
  }, [board.data]);

  async function send(task, to, verified_by) {
    await write("POST", byId("tasks", task.id, "/move"), { query: { user }, json: { to, verified_by } });
    keepInSight(task);
    moved.current = { id: task.id, to };
    notify(`Moved to ${label(to)}.`);
  }
  const move = (task, to) =>
    to === "verified" && task.status === "testing" ? setVerifying(task) : action.run(() => send(task, to));

  const column = ({ columns, counts, ready, further }, stage, index, stages) => {
    const shown = [...further.filter((task) => task.status === stage), ...columns[stage]];
    const drop = (event) => {
      event.preventDefault();
      if (dragged.current && !shown.includes(dragged.current)) move(dragged.current, stage);
    };
    const card = (task) => html`
      <${Task}
        key=${task.id}
        task=${task}
        blocked=${stage === "backlog" && !further.includes(task) && !ready.some((one) => one.id === task.id)}
        moves=${
          access.read_only || (access.project && task.project !== access.project)
            ? []
            : [
                ["←", stages[index - 1]],
                ["→", stages[index + 1]],
              ].filter(([, to]) => to)
        }
        onMove=${(to) => move(task, to)}
        onDrag=${(on) => (dragged.current = on ? task : null)}
      />
    `;
    return html`
      <section
        aria-label=${label(stage)}
        data-stage=${stage}
        onDragOver=${(event) => dragged.current && event.preventDefault()}
        onDrop=${drop}
      >
        <h2>${label(stage)} <span class="muted">${number(counts[stage])}</span></h2>
        <ul>
          ${shown.map(card)}
        </ul>
        ${counts[stage] > limit && limit < MOST &&
        html`<button class="link" onClick=${() => setLimit(Math.min(limit * 2, MOST))}>Show more</button>`}
      </section>
    `;
  };
  return html`
    <${Heading} title="Tasks">${!access.read_only && html`<${NewTask} action=${action} onAdded=${keepInSight} />`}<//>
    <${Failure} error=${action.error} />
    <${Loaded} from=${board}>
      ${(data) => html`<div class="board">${Object.keys(data.columns).map((...place) => column(data, ...place))}</div>`}
    <//>
    ${
      verifying &&
      html`
        <${Dialog}
          title="Mark as verified"
          confirm="Verify"
          onConfirm=${() => send(verifying, "verified", verifier)}
          onClose=${() => setVerifying()}
        >
          <blockquote dir="auto">${headline(verifying)}</blockquote>
          <${Input} label="Who or what checked it?" required value=${verifier} onChange=${setVerifier} />
        <//>
      `
    }
  `;
}

/** The board, and in `further` those of these tasks that are beyond its columns' ends, the latest first. */
async function withTasks(board, ids, { scope, signal }) {
  const shown = new Set(Object.values(board.columns).flatMap((tasks) => tasks.map((task) => task.id)));
  const beyond = ids.filter((id) => !shown.has(id));
  if (!beyond.length) return { ...board, further: [] };
  const { records } = await get("v1/records", { ...scope, where: JSON.stringify({ id: { $in: beyond } }) }, signal);
  return { ...board, further: records.sort((one, other) => ids.indexOf(other.id) - ids.indexOf(one.id)) };
}

function NewTask({ action, onAdded }) {
  const { user, project = "global", notify } = useApp();
  const [title, setTitle] = useState("");
  const add = async () => {
    setTitle(""); // at once, so that the next can be typed
    try {
      const task = await write("POST", "v1/tasks", { json: { user, project, title } });
      if (!task.version) throw new Error("Nothing was stored, because memory is turned off.");
      onAdded(task);
    } catch (error) {
      setTitle((typed) => (typed ? `${title} ${typed}` : title));
      throw error;
    }
    notify(`Added to the backlog of ${project}.`);
  };
  return html`
    <${Form} class="inline" onSubmit=${() => action.run(add)}>
      <${Input} label="New task" placeholder="New task in ${project}" required value=${title} onChange=${setTitle} />
      <button class="primary">Add</button>
    <//>
  `;
}

function Task({ task, blocked, moves, onMove, onDrag }) {
  const { project } = useApp();
  const priority = typeof task.priority === "number" ? `P${task.priority}` : task.priority;
  const notes = [priority, task.assignee, task.project !== project && task.project].filter(Boolean);
  const button = ([arrow, to]) =>
    html`<button
      class="small"
      title="Move to ${label(to)}"
      aria-label="Move to ${label(to)}"
      onClick=${() => onMove(to)}
    >
      ${arrow}
    </button>`;
  return html`
    <li
      class="card"
      data-id=${task.id}
      draggable=${moves.length > 0}
      onDragStart=${() => onDrag(true)}
      onDragEnd=${() => onDrag(false)}
    >
      <${RecordLink} record=${task} />
      <div class="spread">
        <p class="meta">
          ${blocked && html`<span class="badge warning">blocked</span>`}
          ${notes.map((note) => html`<span>${cut(note, 30)}</span>`)}
        </p>
        <div class="actions">${moves.map(button)}</div>
      </div>
    </li>
  `;
}
