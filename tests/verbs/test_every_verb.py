"""The rules that hold for every verb. A new verb fails here until `ARGUMENTS` says how to call it."""

import inspect
import io
import typing
from operator import attrgetter

import httpx
import pytest

from memoryd import Client, ConfigError, Memory, NotFoundError
from memoryd.api.key_scope import KeyScoped
from memoryd.config import load_settings
from memoryd.errors import ForbiddenError, InvalidInputError
from memoryd.schemas.records import NewRecord
from memoryd.verbs import VERBS, Reach

TOKEN = "ghp_" + "aB3" * 12


class Things:
    """What one user has stored, all of it holding the user's name."""

    def __init__(self, memory, user, project="shop"):
        scope = {"user": user, "project": project}
        self.scope = scope
        self.record = memory.add(f"{user} likes walruses", **scope).id
        self.task = memory.tasks.add(f"{user} feeds the walruses", **scope).id
        self.testing = memory.tasks.add(f"{user} counts the walruses", status="testing", **scope).id
        self.session = memory.sessions.start(f"{user} paints a walrus", **scope).session_id
        memory.scratch.put(self.session, "k", f"{user} was here", user=user)


# For each verb: its arguments, given whose things it names, and a text to put wherever the verb stores one.
ARGUMENTS = {
    "add": lambda its, text: {"content": text},
    "add_batch": lambda its, text: {"records": [{"content": text}]},
    "upsert": lambda its, text: {"content": text, "key": "k"},
    "upsert_batch": lambda its, text: {"records": [{"content": text, "key": "k"}]},
    "patch_where": lambda its, text: {"where": {"id": its.record}, "set": {"content": text}},
    "list": lambda its, text: {},
    "get": lambda its, text: {"id": its.record},
    "patch": lambda its, text: {"id": its.record, "content": text},
    "history": lambda its, text: {"id": its.record},
    "related": lambda its, text: {"id": its.record},
    "verify": lambda its, text: {"id": its.record},
    "archive": lambda its, text: {"id": its.record},
    "restore": lambda its, text: {"id": its.record},
    "delete": lambda its, text: {"id": its.record},
    "lookup": lambda its, text: {"query": "walruses"},
    "context": lambda its, text: {"query": "walruses"},
    "export": lambda its, text: {},
    "import_": lambda its, text: {"source": io.BytesIO(b'{"content": "%s"}' % text.encode())},
    "clear": lambda its, text: its.scope,
    "compact": lambda its, text: {},
    "review": lambda its, text: {},
    "stats": lambda its, text: {},
    "projects": lambda its, text: {},
    "rename_project": lambda its, text: {"project": "shop", "to": "store"},
    "merge_project": lambda its, text: {"project": "store", "into": "mall"},  # after the rename above
    "policy": lambda its, text: {},
    "access": lambda its, text: {},
    "health": lambda its, text: {},
    "sync.status": lambda its, text: {},
    "sync.acknowledge": lambda its, text: {},
    "sync.settle": lambda its, text: {"id": its.record},
    "keys.create": lambda its, text: {"user": "ann"},
    "keys.list": lambda its, text: {},
    "keys.revoke": lambda its, text: {"id": "none"},
    "users.list": lambda its, text: {},
    "users.delete": lambda its, text: {"user": "ann"},
    "sessions.start": lambda its, text: {"task": text},
    "sessions.list": lambda its, text: {},
    "threads.list": lambda its, text: {},
    "sessions.get": lambda its, text: {"session_id": its.session},
    "sessions.iterate": lambda its, text: {"session_id": its.session, "summary": text},
    "sessions.phase": lambda its, text: {"session_id": its.session, "to": "planning", "summary": text},
    "sessions.finalize": lambda its, text: {"session_id": its.session, "changes_made": text},
    "scratch.list": lambda its, text: {"session_id": its.session},
    "scratch.put": lambda its, text: {"session_id": its.session, "key": "k", "value": text},
    "scratch.get": lambda its, text: {"session_id": its.session, "key": "k"},
    "scratch.delete": lambda its, text: {"session_id": its.session, "key": "k"},
    "tasks.add": lambda its, text: {"title": text},
    "tasks.move": lambda its, text: {"id": its.testing, "to": "verified", "verified_by": text},
    "tasks.claim": lambda its, text: {"id": its.task, "assignee": text},
    "tasks.board": lambda its, text: {},
    "events.list": lambda its, text: {"after": 0},
    "events.publish": lambda its, text: {"type": "skill_invoke", "name": text},
}
# These correct or remove what is stored, which stays possible while memory is disabled.
WORK_WHILE_DISABLED = {
    "patch",
    "patch_where",
    "verify",
    "archive",
    "restore",
    "delete",
    "clear",
    "compact",
    "rename_project",
    "merge_project",
    "users.delete",
    "tasks.move",
    "tasks.claim",
}
WIDER_THAN_A_PROJECT = Reach.STORE, Reach.USERS, Reach.PROJECTS
SCOPED = [name for name, verb in VERBS.items() if verb.reach not in (Reach.NOTHING, *WIDER_THAN_A_PROJECT)]
WRITING = [name for name, verb in VERBS.items() if verb.writes]


def perform(target, name, things, text="a new text", **more):
    reply = attrgetter(name)(target)(**ARGUMENTS[name](things, text) | more)
    return reply.read().decode() if name == "export" else reply.model_dump_json()


def stored(memory, user):
    return memory.export(user=user).read().decode() + memory.events.list(user=user, after=0).model_dump_json(
        include={"events"}
    )


@pytest.fixture
def as_ann(memory, api, open_memory):
    """Each way to act as ann in the project shop without naming either."""

    def forward(request):
        reply = api.request(request.method, str(request.url), headers=dict(request.headers), content=request.read())
        return httpx.Response(reply.status_code, headers=list(reply.headers.items()), content=reply.content)

    scope = {"user": "ann", "project": "shop"}
    return {
        "Memory": lambda: open_memory(**scope),
        "Client": lambda: Client("http://localhost", transport=httpx.MockTransport(forward), **scope),
        "key": lambda: KeyScoped(memory, memory.keys.create(**scope)),
    }


def test_every_verb_is_called_here_and_has_a_handler_and_a_route(memory, api):
    assert ARGUMENTS.keys() == VERBS.keys() == {name for name, _ in memory._core._handlers}
    routes = {(method, route.path_format) for route in api.app.routes for method in getattr(route, "methods", ())}
    assert {(verb.http_method, verb.path) for verb in VERBS.values()} <= routes


@pytest.mark.parametrize(
    "verb", [one for one in VERBS.values() if "fields" in one.signature.parameters], ids=attrgetter("name")
)
def test_the_typed_keywords_are_the_requests_fields(verb):
    [keywords] = typing.get_args(verb.signature.parameters["fields"].annotation)
    named = verb.signature.parameters.keys() & verb.request.model_fields.keys()
    assert typing.get_type_hints(keywords).keys() | named == verb.request.model_fields.keys()


@pytest.mark.parametrize("way", ["Memory", "Client", "key"])
def test_a_default_scope_keeps_every_verb_from_another_users_records(memory, as_ann, way):
    ann, bobs = as_ann[way](), Things(memory, "bob")
    before = stored(memory, "bob")
    for name in SCOPED:
        memory.clear(user="ann", all_projects=True)
        anns = Things(memory, "ann")
        if VERBS[name].reach is Reach.ID:
            with pytest.raises(NotFoundError):
                perform(ann, name, bobs)
        assert "bob" not in perform(ann, name, anns), name
        assert {(one.user, one.project) for one in memory.projects().projects} <= {("ann", "shop"), ("bob", "shop")}
        assert ann.stats() == memory.stats(user="ann")
    assert stored(memory, "bob") == before


@pytest.mark.parametrize("way", ["Memory", "Client"])
def test_a_default_scope_gives_way_to_a_named_one(memory, as_ann, way):
    ann, bobs = as_ann[way](), Things(memory, "bob")
    memory.add("elsewhere", user="ann", project="till")

    assert ann.get(bobs.record, user="bob").user == "bob"
    assert ann.stats(user="bob").records == memory.stats(user="bob").records > 0
    assert (ann.stats(project="shop").records, ann.stats().records, b"elsewhere" in ann.export().read()) == (0, 1, True)
    assert [one.project for one in ann.projects().projects] == ["till"]
    with pytest.raises(InvalidInputError, match="user"):
        ann.clear(project="shop")


def test_a_key_reaches_no_verb_of_the_whole_store_and_a_read_only_key_no_write(memory):
    things = Things(memory, "ann")
    before = stored(memory, "ann")
    for name, verb in VERBS.items():
        if (is_wide := verb.reach in (Reach.STORE, Reach.USERS)) or verb.writes:
            with pytest.raises(ForbiddenError):
                perform(
                    KeyScoped(memory, memory.keys.create(user="ann", read_only=not is_wide)),
                    name,
                    things,
                )
        else:
            perform(KeyScoped(memory, memory.keys.create(user="ann", read_only=True)), name, things)
    assert stored(memory, "ann") == before


def test_no_verb_stores_a_token_when_secrets_are_redacted(migrated, open_memory):
    memory = open_memory(redact_secrets=True, user="ann", project="shop")
    for name in WRITING:
        things = Things(memory, "ann")
        perform(memory, name, things, f"{name} with {TOKEN}")
        after = stored(memory, "ann")
        assert TOKEN not in after, name
        assert (f"{name} with [REDACTED]" in after) == (
            TOKEN in repr(ARGUMENTS[name](things, TOKEN)) or name == "import_"
        )
        memory.clear(user="ann", all_projects=True)


def test_every_write_has_one_effect_under_one_idempotency_key(migrated, open_memory, clock):
    memory = open_memory(user="ann", project="shop", dedup_window_seconds=0)
    for name in WRITING:
        things = Things(memory, "ann")
        first, after = perform(memory, name, things, idempotency_key=name), stored(memory, "ann")
        clock.advance(seconds=1)
        again = perform(memory, name, things, idempotency_key=name)
        assert again == first or name == "delete", name  # a receipt keeps no text, and this record's is gone
        assert stored(memory, "ann") == after, name
        with pytest.raises(InvalidInputError, match="another request"):
            memory.add("something else", idempotency_key=name, user="default" if name == "compact" else "ann")


def test_only_a_write_takes_an_idempotency_key():
    assert [name for name, verb in VERBS.items() if "idempotency_key" in verb.signature.parameters] == WRITING


def test_while_disabled_no_verb_stores_anything_new(memory, open_memory):
    disabled = open_memory(enabled=False, user="ann", project="shop")
    for name in WRITING:
        things = Things(memory, "ann")
        before = stored(memory, "ann")
        perform(disabled, name, things)
        assert (stored(memory, "ann") == before) == (name not in WORK_WHILE_DISABLED or name == "compact"), name
        memory.clear(user="ann", all_projects=True)
    Things(memory, "ann")
    assert not any("walrus" in perform(disabled, name, None) for name in ("lookup", "context"))


def test_keywords_override_the_settings_that_are_passed(migrated):
    settings = load_settings(retention_days=30, max_matches=7)
    with Memory(settings, retention_days=0, background=False) as memory:
        assert (memory.policy().retention_days, memory.policy().max_matches) == (0, 7)
    with pytest.raises(ConfigError, match="retention_dayz: is not a setting; did you mean retention_days"):
        Memory(settings, retention_dayz=0)


def test_a_verb_is_an_ordinary_method_to_a_subclass_and_to_introspection(migrated):
    class Tagging(Memory):
        def add(self, content, **fields):
            return super().add(content, tags=["mine"], **fields)

    with Tagging(background=False) as memory:
        assert Memory.get(memory, memory.add("one").id).tags == ["mine"]
        assert list(inspect.signature(memory.get).parameters) == ["id", "user"]
        assert memory.get.__doc__ == "One record, whether live or archived."
        with pytest.raises(TypeError, match="id"):
            memory.get()


@pytest.mark.parametrize("way", ["Memory", "Client"])
def test_none_is_no_scope_no_scratch_key_and_no_file(memory, as_ann, way):
    ann, own = as_ann[way](), NewRecord(content="mine")
    ann.import_(io.BytesIO(b'{"content": "a"}'), default_user=None, default_project=None)
    ann.add_batch([own])

    assert [(one.user, one.project, one.records) for one in memory.projects().projects] == [("ann", "shop", 2)]
    assert own == NewRecord(content="mine")
    with pytest.raises(InvalidInputError, match="key"):
        ann.scratch.put(ann.sessions.start().session_id, None, 1)
    with pytest.raises(InvalidInputError, match="source"):
        ann.import_(None)
