import pytest

from memoryd.redaction import redact
from tests.contents import exported, load

# Joined here, so that no scanner takes this file for a leak.
TAIL = "a1B2" * 9
TOKEN = "gh" + "p_" + TAIL


@pytest.mark.parametrize(
    "template",
    [
        "use {} now",
        "Authorization: Bearer {}",
        "export MY_API_KEY={}",
        '"password": "{}"',
        "the token is {}.",
        "db://app:{}@host/x",
    ],
)
def test_a_secret_goes_and_its_surroundings_stay(template):
    secret = TOKEN if template.startswith("use") else TAIL

    assert redact(template.format(secret)) == template.format("[REDACTED]")


@pytest.mark.parametrize(
    "secret",
    [
        "sk-" + "ant-" + TAIL,
        "AK" + "IA" + "A1B2" * 4,
        "xo" + "xb-" + TAIL,
        f"ey{'J'}{TAIL}.{TAIL}.{TAIL}",
        f"-----BEGIN RSA PRIVATE{' '}KEY-----\n{TAIL}",
    ],
)
def test_known_shapes_go_wherever_they_stand(secret):
    assert redact(f"see {secret}") == "see [REDACTED]"


@pytest.mark.parametrize(
    "text",
    [
        "The token is refreshed hourly; password: required",
        "API_KEY=$API_KEY and token=get_token()",
        "max_tokens=100000, commit 3f2a77b1c0de3f2a77b1c0de3f2a77b1c0de3f2a",
        "task-management-dashboard-redesign at http://localhost:8750/v1",
    ],
)
def test_ordinary_text_is_left_alone(text):
    assert redact(text) == text


def test_the_setting_covers_every_way_of_writing(open_memory):
    memory = open_memory(redact_secrets=True)
    text = f"it is {TOKEN}"
    record = memory.add(text, tags=[TOKEN], metadata={"a": [TOKEN], "password": TAIL}, links=[{"url": text}]).id
    memory.patch(record, title=text)
    memory.add_batch([{"content": f"batch {text}"}])
    memory.tasks.add(text)
    load(memory, [{"content": text}])
    session = memory.sessions.start(text).session_id
    memory.scratch.put(session, "k", {"v": text})
    memory.sessions.iterate(session, text, decisions=[text])
    memory.sessions.phase(session, "planning", summary=text)
    memory.sessions.finalize(session, changes_made=text)
    memory.events.publish("agent_invoke", data={"v": text})

    assert [memory.upsert(text, key="k").version for _ in range(2)] == [1, 1]
    assert TAIL not in exported(memory).decode() + memory.events.list(after=0).model_dump_json()
    assert TOKEN in open_memory().get(open_memory().add(text).id).content
