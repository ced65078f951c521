// Visitors who look addresses up until standard input closes, each with one release's geoip.js.
// usage: node visitors.mjs BASE ALLOWED.json SCRIPT...
import { readFileSync } from "node:fs";

const [base, allowedFile, ...scripts] = process.argv.slice(2);
const allowed = Object.entries(JSON.parse(readFileSync(allowedFile)));
const report = { lookups: 0, faults: [], seen: {} };
let going = true;
process.stdin.on("end", () => (going = false)).resume();

async function visit(script, at) {
  const { lookup } = await import(script);
  while (going) {
    const [address, answers] = allowed[at++ % allowed.length];
    const answer = await lookup(address, { base }).then(JSON.stringify, String);
    if (!answers.includes(answer)) report.faults.push([address, answer]);
    (report.seen[address] ??= {})[answer] = true;
    report.lookups++;
  }
}

// Without its max-age the client would keep each file in memory, and ask the proxy nothing.
const plainFetch = fetch;
globalThis.fetch = async (...request) => {
  const response = await plainFetch(...request);
  const headers = { "cache-control": "max-age=0" };
  return new Response(await response.blob(), { status: response.status, headers });
};

await Promise.all(scripts.map(visit));
console.log(JSON.stringify(report));
