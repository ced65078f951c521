// Preloaded into ip-location-api's build: its downloads come from LOCAL_FILES, or are refused.
import { readFile } from "node:fs/promises";

globalThis.fetch = async (url) => {
  const name = /\/(dbip-country-ipv[46]\.csv)$/.exec(url)?.[1];
  if (!name) throw Error(`refused to fetch ${url}`);
  return new Response(await readFile(`${process.env.LOCAL_FILES}/${name}`));
};
