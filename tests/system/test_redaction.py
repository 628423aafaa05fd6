import time
from random import Random
from string import ascii_letters, digits

import pytest

from memoryd.system.redaction import redact, without_private
from tests.contents import exported, load

# Joined here, so that no scanner takes this file for a leak.
TAIL = "a1B2" * 9
HEX = "3f2a77b1" * 4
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
        "| API key | `{}` |",
        "| `DB_PASSWORD` | {} |",
        "**API key:** `{}`",
        "The API key is: {}",
        "I set the password to `{}`.",
        "curl -s -u admin:{} https://example.org",
        "psql --password {} shop",
        "SECRET_KEY_BASE={}",
        "DB_PASS={}",
        "Server=db;Pwd={};Port=1",
        "<password>{}</password>",
        "password:   {}",
        'api_key: str = "{}"',
        'os.environ["API_KEY"] = "{}"',
        '{{\\"password\\": \\"{}\\"}}',
        "https://discord.com/api/webhooks/123456789012345678/{}",
    ],
)
def test_a_secret_goes_and_its_surroundings_stay(template):
    secret = TOKEN if template.startswith("use") else TAIL[:16]  # too short to be known by its looks
    clean = template.format("[REDACTED]")

    assert redact(template.format(secret)) == clean
    assert redact(clean) == clean


@pytest.mark.parametrize(
    ("template", "secret"),
    [
        ("DB_PASSWORD={} make", "p@ss(w0rd);x"),
        ("password: {}", "Tr0ub4dor&3xyz"),
        ("password: `{}`", "correct-horse-battery"),
        ("postgres://app:{}@db/shop", "ab/cd+ef"),
        ("https://{}@example.org/a/b.git", HEX),
        ("MAPS_KEY={}", HEX),
    ],
)
def test_a_secret_goes_whole_whatever_it_holds(template, secret):
    assert redact(template.format(secret)) == template.format("[REDACTED]")


@pytest.mark.parametrize(
    "template",
    [
        "mysql -u app -p{} shop",
        "docker exec db /usr/bin/mysqldump -h db \\\n  -uroot -p{} shop | gzip",
        "sshpass -p {} ssh -p2222 kim@host",
        "mongosh -u app -p {}",
        "docker login -u kim -p {} registry.example.org",
        "redis-cli -h cache -a {} ping",
        "sqlcmd -S db -U sa -P {}",
        "unzip -P {} a.zip",
        "7z x -p{} a.7z",
        "ldapsearch -D cn=admin -w {}",
        "smbclient //files/a -U kim%{}",
        "htpasswd -bc users kim {}",
        "keytool -list -storepass {}",
        "openssl rsa -passin pass:{}",
        "密码：{}",
        "数据库密码是{}，不要外传",
        "パスワードは{}です",
        "비밀번호: {}",
        "contraseña: {}",
        "La contraseña es {}.",
        "Das Passwort lautet `{}`",
        "mot de passe : {}",
        "Пароль {}",
        "**Hasło:** {}",
        "password：{}",
    ],
)
def test_a_password_goes_from_a_command_line_and_in_any_language(template):
    clean = template.format("[REDACTED]")

    assert redact(template.format("Maple73q")) == clean
    assert redact(clean) == clean


def test_a_quoted_password_on_a_command_line_goes_whole():
    assert redact("mysql -p'two words' shop") == "mysql -p[REDACTED] shop"


@pytest.mark.parametrize("piece", ["mysql ", "mysql -p'", "htpasswd -b a", "密码：", "密码a", "<private ", "<private>"])
def test_time_grows_no_faster_than_the_text(piece):
    started = time.process_time()
    without_private(redact(piece * (50_000 // len(piece))))
    assert time.process_time() - started < 2


def test_a_random_key_of_an_unknown_maker_goes():
    chance = Random(1)
    keys = ["acme_" + "".join(chance.choices(ascii_letters + digits + "+/-_", k=48)) for _ in range(200)]

    assert {redact(f"Run it with `{key}`.") for key in keys} == {"Run it with `[REDACTED]`."}


@pytest.mark.parametrize(
    "secret",
    [
        "sk-" + "ant-" + TAIL,
        "AK" + "IA" + "A1B2" * 4,
        "xo" + "xb-" + TAIL,
        "shp" + "at_" + HEX,
        "dop" + "_v1_" + HEX * 2,
        "S" + "K" + HEX,
        HEX + "-us" + "14",
        "gl" + "rt-" + TAIL[:20],
        f"S{'G'}.{TAIL[:22]}.{(TAIL * 2)[:43]}",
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
        "The token is base64-encoded, and the password is argon2id. credentials: ~/.aws/creds2",
        "login(password=password, token=self.token); secret = secrets.token_hex(32)",
        "OAuth2PasswordBearerWithCookieSupportForV2Api in src/components/UserProfile/V2/AvatarUploadDialog.tsx",
        "01a2acaf-8e8b-7586-a75d-16b507b3ae77 and 01A2ACAF-8E8B-7586-A75D-16B507B3AE77",
        f"https://docs.example.org/document/d/{TAIL}/edit has integrity sha512-{TAIL}==",
        "http://localhost:3000/@vite/client, http://[::1]:3000/@fs and http://localhost:3000?to=kim@example.org",
        "mkdir -p build && ssh -p2222 kim@host && cp -pr a b; find . -print",
        "mysql -u app -p shop, mysql -P3306 --port=3306 --protocol=tcp, mysql -p$DB_PASSWORD, mysql -p<password>",
        "docker run --name mysql -p3306:3306 mysql:8; docker run --name mongo -p 27017:27017 mongo",
        "start mysql and then ssh -p2222 host; mongod is up, so mkdir -p data; mysql shop | grep -pattern",
        "docker run --name mongo -p 127.0.0.1:27017:27017 mongo, and a rare flag is -pedantic",
        "密码：必须至少8位。密码是bcrypt加密的。La contraseña es obligatoria. Passwort: mindestens 12 Zeichen",
        "la clave user_id2 del mapa",
        "npm_config_registry_URL_value for pypi-jsonschema-specifications, PWD=/home/kim/shop2",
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


@pytest.mark.parametrize(
    ("text", "kept"),
    [
        ("a <private>b</private>c", "a c"),
        ("a <PRIVATE>b\nb</Private >c <private>d</private>e", "a c e"),
        ("a <private>b <private>c</private> d</private>e", "a e"),
        ("a <private>b", "a "),
        ('a <private reason="pay">b</private>', "a "),
        ("a</private> b", "a b"),
        ("a private <privateKey>b</privateKey>", "a private <privateKey>b</privateKey>"),
    ],
)
def test_private_text_is_left_out(text, kept):
    assert without_private(text) == kept
