// Swagger UI, with what it takes for each prefilled example to work as it stands. Other requests are sent as typed.

/** The example of POST /v1/import. It holds the records whose ids the other examples use. */
function exampleRecords(spec) {
  const lines = spec.paths["/v1/import"].post.requestBody.content["text/plain"].example;
  return lines.trim().split("\n").map((line) => JSON.parse(line));
}

function operationOf(spec, request) {
  const { pathname } = new URL(request.url, location);
  const matches = (path) => new RegExp(`${path.replace(/{\w+}/g, "[^/]+")}$`).test(pathname);
  const methodsOf = Object.entries(spec.paths).filter(([path]) => matches(path));
  return methodsOf.map(([, methods]) => methods[request.method.toLowerCase()]).find(Boolean);
}

/** An id belongs to one user, so each but the default one gets ids that begin otherwise. */
function withIdsOf(user, text, records) {
  if (user === "default") return text;
  const hash = [...user].reduce((sum, letter) => Math.imul(sum ^ letter.codePointAt(0), 16777619), 2166136261);
  const start = (hash >>> 0).toString(16).padStart(8, "0");
  return records.reduce((changed, { id }) => changed.replaceAll(id, start + id.slice(8)), text);
}

/** Gives the user to whatever names the example project in a body of JSON, or of JSON lines. */
function withUser(user, body, project) {
  const own = (_, value) =>
    value?.project === project && (value.user ?? "default") === "default" ? { ...value, user } : value;
  for (const parts of [[body], body.trim().split("\n")]) {
    try {
      return parts.map((part) => JSON.stringify(JSON.parse(part, own))).join("\n");
    } catch {
      // Not of this form. If it is of neither, the server says what is wrong.
    }
  }
  return body;
}

/** The examples are written for the default user, whom a key may not reach, or may have to name. */
async function fitToKey(request, { spec, records, headers }) {
  const access = await (await fetch("v1/access", { headers })).json();
  const url = new URL(request.url, location);
  const user = access.user ?? url.searchParams.get("user") ?? "default";
  const mustNameUser = access.all_users && !access.administrator;
  if (user === "default" && !mustNameUser) return user;
  const takesUser = operationOf(spec, request)?.parameters?.some((one) => one.in === "query" && one.name === "user");
  if (mustNameUser && takesUser) url.searchParams.set("user", user);
  request.url = withIdsOf(user, url.href, records);
  request.body &&= withIdsOf(user, withUser(user, request.body, records[0].project), records);
  return user;
}

/**
 * An example that finds its record missing (404), or moved on by an earlier try (409), has the record put in place and
 * is sent again. Nothing is reset otherwise, so a read shows what was just written.
 */
async function makeExampleWork(request) {
  if (request.loadSpec) return request;
  const spec = ui.specSelectors.specJson().toJS();
  const records = exampleRecords(spec);
  const named = records.filter(({ id }) => request.url.includes(id));
  if (!named.length && !`${request.url} ${request.body}`.includes(records[0].project)) return request;
  const { Authorization } = request.headers;
  const headers = Authorization ? { Authorization } : {};
  const user = await fitToKey(request, { spec, records, headers });

  request.userFetch = async (...sent) => {
    const response = await fetch(...sent);
    const [some, on_conflict] = { 404: [records, "keep"], 409: [named, "replace"] }[response.status] ?? [[]];
    if (!some.length) return response;
    const body = withIdsOf(user, some.map((one) => JSON.stringify({ ...one, user })).join("\n"), records);
    await fetch(`v1/import?${new URLSearchParams({ user, on_conflict })}`, { method: "POST", body, headers });
    return fetch(...sent);
  };
  return request;
}

const ui = SwaggerUIBundle({
  url: "openapi.json",
  dom_id: "#swagger-ui",
  deepLinking: true,
  // Open, the list of schemas is drawn again at every click.
  defaultModelsExpandDepth: 0,
  validatorUrl: null,
  requestInterceptor: makeExampleWork,
});
