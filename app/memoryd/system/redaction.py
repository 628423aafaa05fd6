"""Take keys and tokens out of text. It goes by their usual shapes, so it lowers a risk and does not remove it.

In each shape, what is kept comes first, in the group `keep`. Every repeat is bounded or cannot fail, which keeps the
time linear. A shape is compiled only when it is needed, since a hook pays for that on every run.
"""

import re
from typing import Any

REDACTED = "[REDACTED]"

_PREFIXES = (
    r"gh[pousr]_|github_pat_|gl(?:pat|rt|dt|ptt)-|xox[a-z]-|xapp-|pypi-Ag|AIza|ya29\.|GOCSPX-|[sr]k_(?:live|test)_"
    r"|whsec_|shp(?:at|ca|pa|ss)_|do[opr]_v1_|dckr_pat_|lsv2_|sb_secret_|sq0[a-z]{3}-|xkeysib-|PMAK-|NRAK-"
    r"|AGE-SECRET-KEY-|memd_"
)
_SELF_EVIDENT = (
    r"-----BEGIN [A-Z ]{0,30}PRIVATE KEY[A-Z ]{0,10}-----(?s:.*?)(?:-----END [A-Z ]{0,50}-----|\Z)",
    rf"(?<![A-Za-z0-9])(?:{_PREFIXES})[\w-]{{16,}}",
    r"(?<![\w-])(?:sk-|hf_|npm_(?!config_|package_))(?=[\w-]{0,200}[0-9A-Z])[\w-]{20,}",
    r"\b(?:(?:AKIA|ASIA)[A-Z0-9]{16}|(?:SK|key-|dapi|sbp_|pul-|rubygems_)[0-9a-f]{32,}+|[0-9a-f]{32}-us\d+)\b",
    r"(?<![\w-])(?:eyJ[\w-]{8,}+\.[\w-]{8,}+\.[\w-]*|SG\.[\w-]{22}\.[\w-]{43})",
)
_IN_AN_ADDRESS = (
    r"(?P<keep>hooks\.slack\.com/services/|/api/webhooks/\d{15,25}/|api\.telegram\.org/bot)[\w/:-]+",
    r"(?P<keep>://[^\s/:@\[]{0,200}:)(?!\d{1,5}[/?])(?:[^\s/]{1,200}|[^\s@]{1,200})(?=@)",
    r"(?P<keep>://)[\w-]{32,200}(?=@)",
)
_IN_A_REQUEST = (
    r"(?P<keep>\b(?i:authorization)[\"']?: ?[\"']?(?i:bearer|basic|token) )(?![$<{\[])[^\s\"']{6,}",
    r"(?P<keep>\b[Bb]earer )(?=[\w.~+/-]{0,200}\d)[\w.~+/-]{12,}=*",
    r"(?P<keep>\bcurl [^\n]{0,200}?(?<= )(?:-u|--user) [\"']?[^\s:]{1,100}:)(?![$<{\[])[^\s\"'`]{4,}",
)

_NAME = (
    r"(?i:passw(?:or)?d|passphrase|secret|token|credentials?|(?<=[_;])(?:pass|pwd)"
    r"|(?:api|access|private|secret|account|auth|master|encryption|signing)[_ -]?key(?:_base)?)"
)
_NOT_A_PLACEHOLDER = r"(?![$<{\[])"
_NOT_CODE = r"(?!self\.|[\w.]{1,100}\(|[a-z_]{0,30}(?:password|secret|token|credentials)[,)])"
_NOT_A_TERM = r"(?![~.]/|(?i:base64|sha-?\d|argon2|pbkdf2|oauth2|utf-?8|aes-?\d|ed25519|[her]s256))"
_AFTER_A_NAME = (
    rf"(?P<keep>{_NAME}(?:\\?[\"'])?\]?(?:: str)? {{0,20}}(?:[:=]|:=|=>) {{0,20}}(\\?[\"']))"
    rf"{_NOT_A_PLACEHOLDER}(?:(?!\2).){{4,500}}(?=\2)",
    r"(?P<keep>(?i:password)[*`]{0,2}(?::| is:?| to)\*{0,2} ([`\"']))(?![$<{\[])[^\s`\"'(]{6,200}(?=\2)",
    rf"(?P<keep>_PASSWORD=)(?![$<{{\[\"']){_NOT_CODE}[^\s\"'`]{{5,500}}[^\s\"'`.,;]",
    rf"(?P<keep>{_NAME}=)(?![$<{{\[=\"']){_NOT_CODE}[^\s&\"'`,;()]{{6,500}}",
    # Less is certain about prose and tables, so there the value must hold both a letter and a digit.
    rf"(?P<keep>{_NAME}[*`]{{0,3}}(?: {{0,20}}[:=|]| is:? |>)[ *`]{{0,20}}|--[a-z-]{{0,20}}{_NAME} )"
    rf"{_NOT_A_PLACEHOLDER}{_NOT_CODE}{_NOT_A_TERM}(?=[^\s`]{{0,100}}\d)(?=[^\s`]{{0,100}}[A-Za-z])"
    r"[\w.~+/=!@#%^&*$-]{7,500}[\w=!]",
    r"(?P<keep>(?i:key|auth|sig|signature|sessionid)[\"']? ?[:=] ?[\"']?)[0-9a-f]{32,}+\b",
)
# `-p` is a password only to certain programs: to `mkdir` it means parents, and to `ssh` a port.
_PASSWORD_FLAGS = (
    ("mysql|mariadb|7z|unrar", "-p"),
    ("sshpass", "-p ?"),
    ("mongo|cqlsh|docker login|podman login|registry login|az login|oc login|cf login", "-p[ =]?"),
    ("redis-cli|valkey-cli", "(?:-a|--pass) "),
    ("sqlcmd|bcp|zip|unzip|mosquitto_|ipmitool", "-P ?"),
    ("ldap", "-w ?"),
    ("smbclient", r"-U ?[^\s%]{1,100}%"),
    ("htpasswd", r"-[a-zA-Z]{0,4}b[a-zA-Z]{0,4} (?:[^\s-]\S{0,200} ){2}"),
    ("keytool|jarsigner", "-(?:src|dest)?(?:store|key)pass "),
    ("openssl", "-pass(?:in|out|word)? pass:"),
)
# The same command goes on over a backslash, and ends at a pipe, or where prose goes on or names another command.
_ARGUMENTS = r"(?:(?![,.] | (?:mkdir|ssh|scp|cp|docker) )[^\n|;&`]|(?<=\\)\n){0,300}?"
_ARGUMENT = r"(?![\"']?[$<{\[])(?:\"[^\"\n]{1,200}\"|'[^'\n]{1,200}'|(?!-|[\d.]{1,15}:\d)[^\s\"'`;|]{1,200})"
_ON_A_COMMAND_LINE = tuple(
    (
        tuple(programs.split("|")),
        (rf"(?P<keep>(?<![\w.-])(?:{programs})[a-z.-]{{0,12}}(?= ){_ARGUMENTS}(?<=\s){flag}){_ARGUMENT}",),
    )
    for programs, flag in _PASSWORD_FLAGS
)

_NAMES_ABROAD = (
    "passwort|kennwort|contraseña|contrasena|senha|palavra-passe|mot de passe|wachtwoord|hasło|heslo|jelszó|lösenord"
    "|passord|adgangskode|salasana|şifre|parola|пароль|токен|κωδικός|kata sandi|mật khẩu|كلمة المرور|كلمة السر|סיסמה"
    "|密码|密碼|口令|密钥|密鑰|令牌|パスワード|トークン|비밀번호|암호|पासवर्ड|รหัสผ่าน"
)
_IS_ABROAD = (
    r"[*`\"']{0,3}(?: {0,3}[:：=＝]| (?:ist|lautet|es|est|é|è|is|to|är|er|[—–-]):? |[是为為は는은][:：]?| )"
    r"[ *`\"'「“«]{0,5}"
)
# As in English prose, the value must hold a letter and a digit. It ends where ASCII does, since Chinese has no spaces.
_AFTER_A_NAME_ABROAD = (
    rf"(?P<keep>(?i:{_NAMES_ABROAD}){_IS_ABROAD}|{_NAME} ?：[ `]{{0,3}})"
    rf"{_NOT_A_PLACEHOLDER}{_NOT_CODE}{_NOT_A_TERM}(?=[!-~]{{0,100}}\d)(?=[!-~]{{0,100}}[A-Za-z]|\d{{6}})"
    r"(?a:[\w.~+/=!@#%^&*$-]{5,500}[\w=!@#%$])",
)
# Each group of shapes, after the lower-case words of which a text must hold one to be worth searching.
_SHAPES = (
    (("",), _SELF_EVIDENT),
    (("://", "/services/"), _IN_AN_ADDRESS),
    (("authorization", "bearer", "curl"), _IN_A_REQUEST),
    (("pass", "pwd", "secret", "token", "credential", "key", "auth", "sig", "sessionid"), _AFTER_A_NAME),
    ((*_NAMES_ABROAD.split("|"), "："), _AFTER_A_NAME_ABROAD),
    *_ON_A_COMMAND_LINE,
)

# The path of a web address is passed over, since documents have random ids too. So is a package's checksum.
_LONG_RUN = r"https?://[^\s?#\"'`<>]*|\bsha\d{3}-[\w+/]*|(?P<run>[A-Za-z0-9+/_~-]{32,}=*)"
_PIECE = r"[A-Z]?[a-z]+|[A-Z]+|[0-9]+"
_MOST_CHARACTERS_PER_CHANGE = 4


def redact(text: str) -> str:
    lowered = text.lower()
    for cues, shapes in _SHAPES:
        if any(cue in lowered for cue in cues):
            for shape in shapes:
                text = re.sub(shape, lambda found: (found.groupdict().get("keep") or "") + REDACTED, text)
    return re.sub(_LONG_RUN, lambda found: REDACTED if _looks_random(found["run"] or "") else found[0], text)


def _looks_random(run: str) -> bool:
    """Keys change between capitals, small letters and digits far more often than names do. Hashes have one case."""
    if min(sum(map(str.isupper, run)), sum(map(str.islower, run))) <= len(run) // 8:
        return False
    words = re.findall("[A-Za-z0-9]+", run)
    changes = len(re.findall(_PIECE, run)) - len(words)
    return changes * _MOST_CHARACTERS_PER_CHANGE >= sum(map(len, words))


def without_private(text: str, *, gap: str = "") -> str:
    """Leave out `<private>…</private>`, in any case. Such parts may nest, and one left open runs to the end.

    `gap` takes the place of each.
    """
    if "private" not in text.lower():
        return text
    kept, start, depth = [], 0, 0
    for tag in re.finditer(r"(?i)<(/?)private(?:\s[^<>]{0,200})?>", text):
        if not depth:
            kept.append(text[start : tag.start()] + ("" if tag[1] else gap))
        depth = max(depth - 1, 0) if tag[1] else depth + 1
        start = tag.end()
    return "".join(kept) + ("" if depth else text[start:])


def redact_json(value: Any) -> Any:
    """Every text in a JSON value. One under a name such as `password` goes whatever its shape."""
    if isinstance(value, dict):
        return {
            name: REDACTED if isinstance(item, str) and re.search(f"{_NAME}$", name) else redact_json(item)
            for name, item in value.items()
        }
    if isinstance(value, list):
        return [redact_json(item) for item in value]
    return redact(value) if isinstance(value, str) else value
