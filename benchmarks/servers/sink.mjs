// Just enough of S3 for one sync of three million files, which MinIO would take an hour over.
// It keeps each key's ETag, and the bodies of the private folder. Argument: PORT.
import { createHash } from "node:crypto";
import { createServer } from "node:http";

const objects = new Map();
let listed = [];

const list = (query) => {
  const from = +(query.get("continuation-token") ?? 0);
  if (!from) listed = [...objects.keys()].filter((key) => key.startsWith(query.get("prefix")));
  const rows = listed.slice(from, from + 1000).map((key) => {
    const { etag, time } = objects.get(key);
    const modified = `<LastModified>${new Date(time).toISOString()}</LastModified>`;
    return `<Contents><Key>${key}</Key><ETag>${etag}</ETag>${modified}</Contents>`;
  });
  const more = from + 1000 < listed.length;
  const next = more ? `<NextContinuationToken>${from + 1000}</NextContinuationToken>` : "";
  return `<ListBucketResult><IsTruncated>${more}</IsTruncated>${next}${rows.join("")}</ListBucketResult>`;
};

const answer = ({ method, url }, body) => {
  const [path, query] = url.split("?");
  const key = path.replace(/^\/[^/]*\/?/, "");
  if (method == "PUT") {
    const etag = `"${createHash("md5").update(body).digest("hex")}"`;
    objects.set(key, { etag, time: Date.now(), body: key.startsWith("ip/") ? "" : body });
    return [200, { etag }, ""];
  }
  if (method == "POST") {
    for (const [, deleted] of `${body}`.matchAll(/<Key>([^<]*)/g)) objects.delete(deleted);
    return [200, {}, "<DeleteResult/>"];
  }
  if (!key) return [200, {}, list(new URLSearchParams(query))];
  const found = objects.get(key);
  return found ? [200, { etag: found.etag }, found.body] : [404, {}, "<Error><Code>NoSuchKey</Code></Error>"];
};

createServer({ keepAliveTimeout: 6e5 }, (request, response) => {
  const parts = [];
  request.on("data", (part) => parts.push(part));
  request.on("end", () => {
    const [status, headers, body] = answer(request, Buffer.concat(parts));
    response.writeHead(status, { ...headers, "content-length": Buffer.byteLength(body) }).end(body);
  });
}).listen(+process.argv[2], "127.0.0.1");
