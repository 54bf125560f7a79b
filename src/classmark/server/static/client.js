// Calls the service. Addresses are relative, so that it works under a proxy's prefix.

import { alertWith } from "./dom.js";

// `fetch` refuses an address with credentials, which a page opened as token@host would lend it.
const root = location.origin + location.pathname;

export async function call(path, body) {
  const post = body && {
    method: "POST",
    headers: { "Content-Type": "application/json" },
    body: JSON.stringify(body),
  };
  const response = await fetch(new URL(`api/projects${path}`, root), post).catch(() => {
    throw new Error("The server does not answer. Your work is still here: try again.");
  });
  const content = await response.json().catch(() => ({}));
  if (!response.ok) throw new Error(content.detail ?? `The server answered ${response.status}.`);
  if (body) alertWith("");
  return content;
}

export const post = (project, action, body) =>
  call(`/${encodeURIComponent(project.id)}/${action}`, body);

export const get = (project, what, query) =>
  call(`/${encodeURIComponent(project.id)}/${what}?${new URLSearchParams(query)}`);

// Each call starts a turn, and gives a test of whether that turn is still the latest.
export function turns() {
  let latest = 0;
  return () => {
    const own = ++latest;
    return () => own === latest;
  };
}
