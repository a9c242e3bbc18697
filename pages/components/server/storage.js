// Keeps one tab's analysis in the browser. The state is in sessionStorage, which no other tab can read. Files are in
// the Cache API, encrypted with a key from sessionStorage, so they are unreadable once the tab has been closed.

const RECORD_KEY = "linreg analysis";
const CACHE_PREFIX = "linreg ";
const MAX_FILE_COUNT = 6;
const MAX_ORPHAN_AGE_MS = 7 * 24 * 3600 * 1000;
const RETRY_DELAY_MS = 2000;
const IV_LENGTH = 12;
const LAST_USE_PATH = "/last-use";

// This module is evaluated again when the component is remounted.
const tab = (window.linregStorage ??= { queue: Promise.resolve(), lockedName: null });

function enqueueTask(task) {
  tab.queue = tab.queue.then(task).catch((error) => console.warn("The file could not be stored.", error));
}

function createRandomBytes(length) {
  return crypto.getRandomValues(new Uint8Array(length));
}

function createRecord() {
  return { cacheName: CACHE_PREFIX + createRandomBytes(12).join("-"), key: [...createRandomBytes(32)] };
}

async function runCipher(direction, record, iv, content) {
  const key = await crypto.subtle.importKey("raw", new Uint8Array(record.key), "AES-GCM", false, [direction]);
  return crypto.subtle[direction]({ name: "AES-GCM", iv }, key, content);
}

function requestFile(data, digest, options = {}) {
  return fetch(`${data.path}/${digest}`, { headers: { [data.tokenHeader]: data.token }, ...options });
}

async function storeFiles(record, data) {
  const cache = await caches.open(record.cacheName);
  await cache.put(LAST_USE_PATH, new Response(String(Date.now())));
  for (const digest of data.digestsToStore) {
    if (await cache.match(`/${digest}`)) continue;
    const response = await requestFile(data, digest);
    if (!response.ok) continue;
    const isInUse = (request) => [LAST_USE_PATH, ...data.digestsToStore].some((end) => request.url.endsWith(end));
    const unused = (await cache.keys()).filter((request) => !isInUse(request));
    await Promise.all(unused.slice(0, data.digestsToStore.length - MAX_FILE_COUNT).map((old) => cache.delete(old)));
    const iv = createRandomBytes(IV_LENGTH);
    const ciphertext = await runCipher("encrypt", record, iv, await response.arrayBuffer());
    await cache.put(`/${digest}`, new Response(new Blob([iv, ciphertext])));
  }
}

async function loadFile(record, digest) {
  try {
    const stored = await caches.match(`/${digest}`, { cacheName: record.cacheName });
    const bytes = new Uint8Array(await stored.arrayBuffer());
    return new Blob([await runCipher("decrypt", record, bytes.subarray(0, IV_LENGTH), bytes.subarray(IV_LENGTH))]);
  } catch {
    return null; // evicted, never stored, or the page is not in a secure context
  }
}

// A network error is retried for as long as the server asks for the same files.
async function sendFiles(record, data) {
  if (tab.data !== data) return;
  try {
    for (const digest of data.digestsToSend) {
      const body = await loadFile(record, digest);
      if (body) await requestFile(data, digest, { method: "PUT", body });
    }
    tab.setTriggerValue("answered", data.digestsToSend);
  } catch {
    setTimeout(() => enqueueTask(() => sendFiles(record, data)), RETRY_DELAY_MS);
  }
}

// An open tab holds a lock on its cache. A cache with no lock may still belong to a tab that the browser has unloaded.
async function lockCacheAndDeleteOrphans(cacheName) {
  navigator.locks.request(cacheName, { mode: "shared" }, () => new Promise(() => {}));
  const lockedNames = new Set([cacheName, ...(await navigator.locks.query()).held.map(({ name }) => name)]);
  for (const name of await caches.keys()) {
    if (!name.startsWith(CACHE_PREFIX) || lockedNames.has(name)) continue;
    const lastUse = await (await caches.match(LAST_USE_PATH, { cacheName: name }))?.text();
    if (!(Date.now() - Number(lastUse) < MAX_ORPHAN_AGE_MS)) await caches.delete(name);
  }
}

// Streamlit does not always rerun after it reconnects, so the next click would reach a session that is not yet restored.
function rerunOnReconnection() {
  const attribute = "data-test-connection-state";
  const app = document.querySelector(`[${attribute}]`);
  const observer = new MutationObserver(() => {
    if (app.getAttribute(attribute) === "CONNECTED") tab.setTriggerValue("reconnected", true);
  });
  observer.observe(app, { attributeFilter: [attribute] });
  return observer;
}

export default function synchronizeStorage({ data, setTriggerValue }) {
  Object.assign(tab, { data, setTriggerValue });
  tab.observer ??= rerunOnReconnection();
  let record = JSON.parse(sessionStorage.getItem(RECORD_KEY));
  const isNewSession = record?.token !== data.token;
  if (data.origin === "awaited" || (isNewSession && record && data.origin === "default")) {
    setTriggerValue("record", { token: record?.token, state: record?.state });
    return;
  }
  if (isNewSession && record && data.origin === "forgotten") {
    const { cacheName } = record;
    if (isSecureContext) enqueueTask(() => caches.delete(cacheName));
    record = null;
  }
  record = { ...(record ?? createRecord()), token: data.token, state: data.state };
  sessionStorage.setItem(RECORD_KEY, JSON.stringify(record));
  document.cookie = `${data.cookie}=1; path=/; SameSite=Strict`;
  if (data.digestsToSend.length) enqueueTask(() => sendFiles(record, data));
  if (!isSecureContext) return;
  if (tab.lockedName !== record.cacheName) {
    tab.lockedName = record.cacheName;
    enqueueTask(() => lockCacheAndDeleteOrphans(record.cacheName));
  }
  if (data.digestsToStore.length) enqueueTask(() => storeFiles(record, data));
}
