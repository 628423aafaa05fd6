// An application on the generated types, with no cast. Run as: node client.js URL ADMINISTRATOR_KEY
import createClient from "openapi-fetch";
import type { components, paths } from "./memoryd.js";

declare const process: { argv: [node: string, script: string, baseUrl: string, key: string] };
type Schemas = components["schemas"];

const [, , baseUrl, administratorKey] = process.argv;
const connect = (key: string) => createClient<paths>({ baseUrl, headers: { Authorization: `Bearer ${key}` } });

async function ok<T>(call: Promise<{ data?: T; error?: Schemas["Problem"] }>): Promise<T> {
  const { data, error } = await call;
  if (data === undefined) throw new Error(error?.detail);
  return data;
}

const administrator = connect(administratorKey);
const made = await ok(administrator.POST("/v1/keys", { body: { user: "ann" } }));
const api = connect(made.key);

const { id } = await ok(api.POST("/v1/records", { body: { content: "Prefers aisle seats", kind: "preference" } }));
if (!id) throw new Error("not added");
const path = { id };
const patched = await ok(api.PATCH("/v1/records/{id}", { params: { path }, body: { tags: ["travel"] } }));
const conflict = await api.PATCH("/v1/records/{id}", { params: { path }, body: { pinned: true, expected_version: 1 } });

await ok(api.PUT("/v1/records", { body: { key: "city", content: "Lives in Oslo", pinned: true } }));
await ok(api.PUT("/v1/records", { body: { key: "city", content: "Lives in Bergen" } }));
const city = await ok(api.GET("/v1/records", { params: { query: { key: "city" } } }));

const records = [
  { content: "Paid for lunch", tags: ["expense"], metadata: { amount: 12 } },
  { content: "Paid for a taxi", tags: ["expense"], metadata: { amount: 40 } },
];
const batch = await ok(api.POST("/v1/records/batch", { body: { records } }));
const found = await ok(api.POST("/v1/lookup", { body: { query: "aisle" } }));
const context = await ok(api.POST("/v1/context", { body: { query: "aisle" } }));

const where = { "metadata.amount": { $gt: 20 } };
const filtered = await ok(api.POST("/v1/lookup", { body: { query: "paid", where } }));
await ok(api.PATCH("/v1/records", { body: { where, set: { merge_metadata: { approved: true } } } }));
const listed = await ok(api.GET("/v1/records", { params: { query: { where: JSON.stringify(where) } } }));
const upserts = await ok(api.PUT("/v1/records/batch", { body: { records: [{ key: "city", title: "Home" }] } }));

const { session_id } = await ok(api.POST("/v1/sessions", { body: { task: "Book a flight" } }));
if (!session_id) throw new Error("not started");
const session = { path: { id: session_id } };
const step = await ok(api.POST("/v1/sessions/{id}/iterations", { params: session, body: { summary: "Chose one" } }));
await ok(api.POST("/v1/sessions/{id}/finalize", { params: session }));
const task = await ok(api.POST("/v1/tasks", { body: { title: "Check in" } }));

const clear = await ok(api.POST("/v1/clear", { body: { user: "ann", project: "global", where } }));
await ok(api.POST("/v1/records", { body: { kind: "message", session: "chat", content: "Hello" } }));
const { threads } = await ok(api.GET("/v1/threads"));

const user = "acme/Zoë 李 v1.2?#%";
await ok(administrator.POST("/v1/records", { body: { user, content: "Leaves soon" } }));
const deleted = await ok(administrator.DELETE("/v1/users/{user}", { params: { path: { user } } }));
const { users } = await ok(administrator.GET("/v1/users"));
await ok(administrator.DELETE("/v1/keys/{id}", { params: { path: { id: made.id } } }));
const revoked = await api.GET("/v1/stats");

console.log(
  JSON.stringify({
    patched: [patched.kind, patched.content, patched.tags.join()],
    conflict: [conflict.error?.code, conflict.error?.record?.version],
    upserted: city.records.map((record) => [record.content, record.pinned]),
    batch: batch.results.map((result) => result.added),
    found: found.results.map((match) => [match.user, match.content.toUpperCase(), match.score > 0]),
    context: context.text.includes("aisle seats"),
    filtered: filtered.results.map((match) => match.content),
    listed: listed.records.map((record) => [record.content, record.metadata]),
    upserts: upserts.results.map((result) => result.version),
    iteration: step.iteration,
    task: task.kind,
    cleared: clear.cleared,
    threads: threads.map((thread) => [thread.session, thread.messages]),
    deleted: deleted.records,
    users: users.map((one) => one.user),
    revoked: revoked.error?.code,
  }),
);

/** Never run. Each line must fail to compile, which it would not if the types were `any`. */
export function mistakes() {
  // @ts-expect-error: an upsert needs a key
  api.PUT("/v1/records", { body: { content: "x" } });
  // @ts-expect-error: a clear needs a user
  api.POST("/v1/clear", { body: { project: "shop" } });
  // @ts-expect-error: tags are a list
  api.POST("/v1/records", { body: { content: "x", tags: "travel" } });
  // @ts-expect-error: there is no such term
  api.POST("/v1/lookup", { body: { term: "medium" } });
  // @ts-expect-error: a title may be null
  patched.title.length;
}
