// Preact, with htm's templates in place of JSX. A value in a template becomes a text node, never markup.
import htm from "../vendor/htm/htm.js";
import { h } from "../vendor/preact/preact.js";

export { createContext, render } from "../vendor/preact/preact.js";
export * from "../vendor/preact/hooks.js";
export const html = htm.bind(h);
