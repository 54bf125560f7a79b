// JSON in the browser's storage. What does not fit there stays in memory, and leaving then asks.

function store(area) {
  const overflow = new Map();
  addEventListener("beforeunload", (event) => overflow.size && event.preventDefault());
  return {
    get: (key) => JSON.parse(overflow.get(key) ?? area.getItem(key)),
    set(key, value) {
      const text = JSON.stringify(value);
      try {
        area.setItem(key, text);
        overflow.delete(key);
      } catch {
        area.removeItem(key); // An older value would mislead.
        overflow.set(key, text);
      }
    },
    delete(key) {
      area.removeItem(key);
      overflow.delete(key);
    },
    keys: (prefix) => [...Object.keys(area), ...overflow.keys()].filter((key) => key.startsWith(prefix)).sort(),
  };
}

export const inTab = store(sessionStorage);
export const inBrowser = store(localStorage);

let lastTime = 0;

// Keys sort in the order in which they were made.
export function newKey() {
  lastTime = Math.max(Date.now(), lastTime + 1);
  return `${lastTime}-${crypto.getRandomValues(new Uint32Array(1))[0].toString(36)}`;
}
