var ROOT = {{ root | tojson }};
var ALIAS = new RegExp({{ ("^" ~ stem ~ "/$") | tojson }});

function handler(event) {
  var request = event.request;
  if (request.uri.indexOf(ROOT) !== 0) return request;
  var path = request.uri.slice(ROOT.length);
  if (path === "me") {
    return {
      statusCode: 200,
      statusDescription: "OK",
      headers: {
        "content-type": { value: "application/json" },
        "cache-control": { value: "no-store" },
        "access-control-allow-origin": { value: "*" },
      },
      body: { encoding: "text", data: JSON.stringify({ ip: event.viewer.ip }) },
    };
  }
  if (path === "") request.uri += {{ page | tojson }};
  else if (ALIAS.test(path)) request.uri = request.uri.slice(0, -1) + ".json";
  return request;
}
