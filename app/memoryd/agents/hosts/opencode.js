// Written by `memoryd install opencode`, which replaces this file each time. `--remove` deletes it.
import { execFile, execFileSync } from "node:child_process";

const COMMAND = [];
const OPTIONS = { timeout: 20_000, encoding: "utf8", windowsHide: true };
const FILE_TOOLS = ["read", "edit", "write", "apply_patch"];

export const Memoryd = async ({ client, directory }) => {
  const [program, ...flags] = COMMAND;
  const sessions = new Map();
  const replies = new Map(); // the latest text of each turn that is under way

  const input = (name, id, fields) => JSON.stringify({ hook_event_name: name, session_id: id, cwd: directory, ...fields });

  // Shows any message, and returns any context. No failure may reach opencode.
  function contextIn(output) {
    try {
      const { systemMessage: message, hookSpecificOutput } = JSON.parse(output);
      if (message) client.tui.showToast({ body: { message, variant: "info" } }).catch(() => {});
      return hookSpecificOutput?.additionalContext ?? "";
    } catch {
      return "";
    }
  }

  const hook = (...event) =>
    new Promise((resolve) => {
      const child = execFile(program, flags, OPTIONS, (_, output) => resolve(contextIn(output)));
      child.stdin.on("error", () => {}).end(input(...event));
    }).catch(() => "");

  async function begin(id) {
    const parent = (await client.session.get({ path: { id } }).catch(() => null))?.data?.parentID;
    const context = parent
      ? await hook("SubagentStart", parent, { agent_id: id })
      : await hook("SessionStart", id, { source: "startup" });
    return { parent, context };
  }

  const session = (id) => sessions.get(id) ?? sessions.set(id, begin(id)).get(id);

  return {
    // The system prompt is built anew for each request, so this also outlasts a compaction.
    "experimental.chat.system.transform": async ({ sessionID }, { system }) => {
      const context = sessionID && (await session(sessionID)).context;
      if (context) system.push(context);
    },

    "chat.message": async ({ sessionID }, { message, parts }) => {
      const typed = parts.filter((part) => part.type === "text" && !part.synthetic);
      if ((await session(sessionID)).parent || !typed.length) return;
      replies.set(sessionID, "");
      const text = await hook("UserPromptSubmit", sessionID, { prompt: typed.map((part) => part.text).join("\n") });
      const id = `${typed.at(-1).id}memoryd`;
      if (text) parts.push({ id, sessionID, messageID: message.id, type: "text", text, synthetic: true });
    },

    "tool.execute.after": async ({ tool, sessionID, args }, result) => {
      if (!FILE_TOOLS.includes(tool)) return;
      const { parent } = await session(sessionID);
      const fields = { tool_name: tool, tool_input: args, agent_id: parent && sessionID };
      const text = await hook("PostToolUse", parent ?? sessionID, fields);
      if (text) result.output += `\n\n${text}`;
    },

    "experimental.text.complete": async ({ sessionID }, { text }) => {
      if (replies.has(sessionID)) replies.set(sessionID, text);
    },

    event: async ({ event: { type, properties } }) => {
      if (type !== "session.idle" || !replies.has(properties.sessionID)) return;
      const stop = input("Stop", properties.sessionID, { last_assistant_message: replies.get(properties.sessionID) });
      replies.delete(properties.sessionID);
      try {
        // This one blocks, because `opencode run` exits without waiting for the handlers of an event.
        contextIn(execFileSync(program, flags, { ...OPTIONS, input: stop, stdio: "pipe" }));
      } catch {}
    },
  };
};
