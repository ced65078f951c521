// The browser client. A build fills in HINTS, and drops indentation and comments like this one,
// which must stand on lines of their own. Every byte that is left is paid for by each visitor.

/**
 * @typedef {Record<string, string | number>} Location
 * @typedef {{base?: string | URL, signal?: AbortSignal}} Options base is the URL above ip/
 */

// `split` gives, for each folder, the octets at which its prefixes turn from whole to split or
// back. `depth` gives, for each IP version, how many levels that is known for.
const HINTS = { depth: {}, split: {} };
const requests = new Map();
const files = new Map();

/**
 * Resolves to null only where there is no data.
 * @type {(address: string, options?: Options) => Promise<Location | null>}
 */
export const lookup = async (address, options) => (await trace(address, options)).location;

/** @type {(options?: Options) => Promise<Location | null>} */
export const locateMe = async (options = {}) => {
  const url = root(options) + "me";
  const me = await abortable(() => load(url, "no-store"), options);
  if (!me) throw Error(url + " is missing");
  return lookup(me.json.ip, options);
};

/** @type {(address: string, options?: Options) => Promise<{location: Location | null, url: string, bytes: number}>} */
export const trace = async (address, options = {}) => {
  const key = hex(address).replace(/^0{20}ffff/, "");
  const { json, url, bytes } = await abortable(() => find(key, root(options)), options);
  let found = json.location;
  for (const [start, pick] of json.ranges ?? []) {
    if (start > key) break;
    found = json.locations[pick];
  }
  return { location: found && { ...found }, url, bytes };
};

const root = ({ base }) =>
  base == null ? new URL(".", import.meta.url).href : `${base}`.replace(/\/*$/, "/ip/");

// An address as 8 or 32 hex digits, which compare as the numbers do. The URL parser does the
// work; IPv4 must come out of it as it went in, since it also takes forms such as 010.1.
const hex = (text) => {
  try {
    const v6 = /^[\da-f.]*:[\da-f:.]+$/i.test(text);
    const host = new URL(v6 ? `http://[${text}]` : "http://" + text).hostname;
    const digits = (parts, size) => parts.map((part) => part.padStart(size, 0)).join("");
    if (v6) {
      const [head, tail = ""] = host.slice(1, -1).split("::").map((half) => digits(half.split(":"), 4));
      return head.padEnd(32 - tail.length, 0) + tail;
    }
    if (host === text && /^(\d+\.){3}\d+$/.test(text))
      return digits(text.split(".").map((part) => (+part).toString(16)), 2);
  } catch {}
  throw TypeError(`"${text}" is not an IP address`);
};

// A caller that gives up leaves the request running for those who share it.
const abortable = (start, { signal }) =>
  new Promise((resolve, reject) => {
    signal?.throwIfAborted();
    const abort = () => reject(signal.reason);
    signal?.addEventListener("abort", abort);
    start().then(resolve, reject).then(() => signal?.removeEventListener("abort", abort));
  });

const find = async (key, base) => {
  const v6 = key.length > 8;
  const urls = [];
  let folder = v6 ? "v6/" : "";
  let hint;
  for (const pair of key.match(/../g).slice(0, v6 ? 6 : 3)) {
    const octet = parseInt(pair, 16);
    if (!(HINTS.split[folder]?.filter((turn) => turn <= octet).length % 2)) hint ??= urls.length;
    folder += v6 ? pair : octet;
    const url = base + folder + ".json";
    if (files.get(url)?.expiry > Date.now()) return files.get(url);
    urls.push(url);
    folder += "/";
  }
  // Below the known levels, any of the remaining paths may be the one.
  const hinted = urls.slice(hint, hint < HINTS.depth[v6 ? 6 : 4] ? hint + 1 : 6);
  for (const cache of ["default", "reload"]) {
    const get = (url) => shared(url, cache, key.slice(0, 2 * urls.indexOf(url) + 2));
    for (const probe of [...hinted.map(get), ...urls.filter((url) => !hinted.includes(url))]) {
      const file = await (probe.then ? probe : get(probe));
      if (file) return file;
    }
  }
  throw Error(urls[hint] + " is missing");
};

// Lookups share a request while it runs, and its file afterwards. A failure is forgotten.
const shared = (url, cache, prefix) => {
  const id = cache + url;
  if (!requests.has(id)) {
    const request = load(url, cache).then((file) => {
      if (file) {
        const { json } = file;
        for (const range of json.ranges ?? []) range[0] = hex(range[0]);
        const [first, bits] = `${json.prefix}`.split("/");
        if (bits != 4 * prefix.length || !hex(first).startsWith(prefix) || !(json.locations || "location" in json))
          throw Error(url + " is not its prefix's file");
        files.set(url, file);
        if (files.size > 1000) files.delete(files.keys().next().value);
      }
      return file;
    });
    const forget = () => requests.delete(id);
    requests.set(id, request);
    request.then(forget, forget);
  }
  return requests.get(id);
};

// Gives nothing for a missing file. A file stays in memory for its max-age, ten minutes at most.
const load = async (url, cache, attempt = 1) => {
  try {
    const response = await fetch(url, { cache, signal: AbortSignal.timeout(1e4) });
    const body = await response.blob();
    if (response.status == 403 || response.status == 404) return;
    if (!response.ok) throw Error(response.status);
    const age = /max-age=(\d+)/.exec(response.headers.get("cache-control"))?.[1] ?? 600;
    const expiry = Date.now() + 1e3 * Math.min(age, 600);
    return { json: JSON.parse(await body.text()), url, bytes: body.size, expiry };
  } catch (cause) {
    if (attempt > 2) throw Error(`${url}: ${cause.message}`, { cause });
    await new Promise((resolve) => setTimeout(resolve, 150 * attempt));
    return load(url, cache, attempt + 1);
  }
};
