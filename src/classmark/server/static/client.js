// Calls the service. Addresses are relative, so that it works under a proxy's prefix.

export const RETRY_MS = 1000;

// `fetch` refuses an address with credentials, which a page opened as token@host would lend it.
const root = location.origin + location.pathname;

export const urlOf = (project, path, query) =>
  new URL(`api/projects${project ? `/${encodeURIComponent(project)}/${path}` : ""}${
    query ? `?${new URLSearchParams(query)}` : ""}`, root);

// An error has `refused` if the server understood and said no, so that trying again cannot help.
async function call(url, options) {
  const silence = () => {
    throw new Error("The server does not answer.");
  };
  const response = await fetch(url, options).catch(silence);
  // A reply that was cut short, or a proxy's own page, is no acknowledgement.
  if (response.ok) return response.status === 204 ? {} : response.json().catch(silence);
  const { detail } = await response.json().catch(() => ({}));
  const error = new Error(detail ?? `The server answered ${response.status}.`);
  throw Object.assign(error, { refused: Boolean(detail) && response.status < 500 });
}

const within = (seconds) => (seconds ? AbortSignal.timeout(1000 * seconds) : undefined);

export const get = (project, path, query) => call(urlOf(project, path, query), { signal: within(30) });

export const post = (project, path, body, seconds = 60) =>
  call(urlOf(project, path), {
    method: "POST",
    headers: { "Content-Type": "application/json" },
    body: JSON.stringify(body),
    signal: within(seconds),
  });

export const upload = (project, path, query, file) =>
  call(urlOf(project, path, query), {
    method: "POST", headers: { "Content-Type": "application/octet-stream" }, body: file,
  });

// Each call starts a turn, and gives a test of whether that turn is still the latest.
export function turns() {
  let latest = 0;
  return () => {
    const own = ++latest;
    return () => own === latest;
  };
}

export const pause = (milliseconds) => new Promise((resume) => setTimeout(resume, milliseconds));

// Gives the result of `request`, trying again through an outage. It gives null once the result is
// no longer wanted or the server refuses.
export async function persistently(request, isWanted, report) {
  while (isWanted()) {
    try {
      const result = await request();
      return isWanted() ? result : null;
    } catch (error) {
      if (isWanted()) report(error.refused ? error.message : `${error.message} Trying again…`);
      if (error.refused) break;
      await pause(RETRY_MS);
    }
  }
  return null;
}
