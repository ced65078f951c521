import { trace } from "./geoip.js";

const input = byId("address");
let running, mark, markedCell = null;

function say(text, kind = "") {
  Object.assign(byId("headline"), { textContent: text, className: kind });
  byId("fields").replaceChildren();
  byId("wire").hidden = true;
  mark?.((markedCell = null));
}

function showSnippet(address, answer) {
  byId("snippet").textContent =
    `import { lookup } from ${JSON.stringify(new URL("geoip.js", location))};\n\n` +
    `const place = await lookup(${JSON.stringify(address)});` + (answer ? `\n// ${answer}` : "");
  byId("copy").textContent = "Copy";
}

// `getAddress` runs under the same signal, so that a slow answer never replaces a newer one.
async function show(getAddress) {
  running?.abort();
  const { signal } = (running = new AbortController());
  try {
    const address = (input.value = await getAddress(signal));
    const began = performance.now();
    const { location: place, url, bytes } = await trace(address, { signal });
    const time = performance.now() - began;
    const words = [place?.city, place?.region, place?.country && countryName(place.country)];
    say(place ? words.filter(Boolean).join(", ") || Object.values(place).join(", ") : `No data for ${address}`);
    for (const [name, value] of Object.entries(place ?? {})) {
      byId("fields").append(element("dt", name), element("dd", `${value}`));
    }
    const link = Object.assign(element("a", element("code", new URL(url).pathname)), { href: url });
    const request = performance.getEntriesByName(url).findLast((entry) => entry.startTime >= began);
    const wire = request?.transferSize ? `${request.encodedBodySize.toLocaleString("en")} on the wire` : "already cached";
    byId("wire").replaceChildren(link, ` · ${bytes.toLocaleString("en")} bytes (${wire}) · ${time.toFixed(0)} ms`);
    byId("wire").hidden = false;
    showSnippet(address, JSON.stringify(place).replace(/[\u2028\u2029]/g, " "));
    const [, high, low] = /^(?:::ffff:)?(\d+)\.(\d+)\./i.exec(address) ?? [];
    markedCell = high ? high * 256 + +low : null;
    mark?.(markedCell);
  } catch (error) {
    if (!signal.aborted) say(error.message, "bad");
  }
}

byId("form").onsubmit = (event) => {
  event.preventDefault();
  show(() => input.value.trim() || input.placeholder);
};

byId("me").onclick = () =>
  show(async (signal) => {
    const reply = await fetch("me", { cache: "no-store", signal }).then((r) => r.json()).catch(() => null);
    if (reply?.ip) return reply.ip;
    throw Error("This host does not tell you your address (it has no ip/me). Type it instead.");
  });

byId("copy").onclick = async () => {
  try {
    await navigator.clipboard.writeText(byId("snippet").textContent);
    byId("copy").textContent = "Copied";
  } catch {
    getSelection().selectAllChildren(byId("snippet"));
    byId("copy").textContent = "Selected";
  }
};

showSnippet(input.placeholder);
performance.onresourcetimingbufferfull = () => performance.clearResourceTimings();

try {
  const data = await (await fetch("assets/map.json")).json();
  const country = expand(data.country), level = expand(data.level);
  const countries = data.names.map((code) =>
    code ? [countryColour(code), countryName(code)] : code === "" ? ["#8d949b", "No country"] : [null, "No data"]);
  const levels = [, ["#a9cfe8", "/8 file"], ["#3d85bd", "/16 file"], ["#f28e2b", "/24 files"]];
  mark = hilbertMap({
    views: { country: (cell) => countries[country[cell]], level: (cell) => levels[level[cell]] },
    describe: (cell) => `${countries[country[cell]][1]} for most addresses; answered by its ${levels[level[cell]][1]}`,
    pick: (cell) => show(() => `${cell >> 8}.${cell & 255}.0.1`),
  });
  mark(markedCell);
} catch {
  byId("pointed").textContent = "The map could not be loaded. Lookups work without it.";
}
