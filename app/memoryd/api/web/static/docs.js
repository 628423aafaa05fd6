// Ids are made by the server, so a prefilled id would name nothing. Before a request that uses one,
// this imports the example of POST /v1/import, which holds the records with those ids, and so
// also undoes what an earlier try did to them.
async function withExampleRecords(request) {
  if (request.loadSpec) return request;
  const spec = ui.specSelectors.specJson().toJS();
  const lines = spec.paths["/v1/import"].post.requestBody.content["application/jsonl"].example;
  const ids = lines.trim().split("\n").map((line) => JSON.parse(line).id);
  if (ids.some((id) => request.url.includes(id))) {
    const { Authorization } = request.headers;
    await fetch("v1/import?on_conflict=replace", { method: "POST", body: lines, headers: Authorization ? { Authorization } : {} });
  }
  return request;
}

const ui = SwaggerUIBundle({
  url: "openapi.json",
  dom_id: "#swagger-ui",
  deepLinking: true,
  validatorUrl: null,
  requestInterceptor: withExampleRecords,
});
