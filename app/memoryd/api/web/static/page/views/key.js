import { Check, Failure, focusFirst, Form, Input } from "../parts/basics.js";
import { html, useLayoutEffect, useState } from "../preact.js";
import { useTitle } from "../state.js";

const REFUSED = new Error("That key was not accepted. It may be mistyped, or have been revoked.");

export function Key({ refusal, onKey }) {
  const [key, setKey] = useState("");
  const [lasting, setLasting] = useState(false);
  useTitle("API key");
  useLayoutEffect(() => void focusFirst(), []);
  return html`
    <main class="alone">
      <${Form} class="card" onSubmit=${() => onKey(key.trim(), { lasting })}>
        <h1 class="brand"><img src="static/icon.svg" alt="" />memoryd</h1>
        <p class="muted">This server needs an API key. It is kept in this tab until you close it.</p>
        <${Input}
          label="API key"
          type="password"
          required
          data-first
          pattern=${"[ -~]+"}
          title="A key is plain ASCII."
          value=${key}
          onChange=${setKey}
        />
        <${Check} label="Remember it in this browser" checked=${lasting} onChange=${setLasting} />
        <${Failure} error=${refusal && REFUSED} />
        <button class="primary">Open</button>
      <//>
    </main>
  `;
}
