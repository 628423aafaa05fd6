"""Take keys and tokens out of text. It goes by their usual shapes, so it lowers a risk and does not remove it."""

import re
from typing import Any

REDACTED = "[REDACTED]"

_SECRET_NAME = (
    r"(?:passw(?:or)?d|passphrase|secret|token|credentials?|(?:api|access|private|secret|account|auth)[_ -]?key)"
)
# What is kept comes first, in the group `keep`. Every repeat is bounded or cannot fail, which keeps the time linear.
_SHAPES = (
    r"-----BEGIN [A-Z ]{0,30}PRIVATE KEY[A-Z ]{0,10}-----(?s:.*?)(?:-----END [A-Z ]{0,50}-----|\Z)",
    r"(?<![A-Za-z0-9])(?:gh[pousr]_|github_pat_|glpat-|xox[abeprs]-|xapp-|pypi-|AIza|ya29\.|[sr]k_(?:live|test)_|whsec_)[\w-]{16,}",
    r"(?<![\w-])(?:sk-|hf_|npm_)(?=[\w-]{0,200}[0-9A-Z])[\w-]{20,}",
    r"\b(?:AKIA|ASIA)[A-Z0-9]{16}\b",
    r"(?<![\w-])eyJ[\w-]{8,}+\.[\w-]{8,}+\.[\w-]*",
    r"(?P<keep>hooks\.slack\.com/services/)[\w/]+",
    r"(?P<keep>://[^\s/:@]{0,200}:)[^\s/]{1,200}(?=@)",
    r"(?P<keep>\b(?i:authorization)[\"']?: ?[\"']?(?i:bearer|basic|token) )(?![$<{\[])[^\s\"']{6,}",
    r"(?P<keep>\b[Bb]earer )(?=[\w.~+/-]{0,200}\d)[\w.~+/-]{12,}=*",
    rf"(?P<keep>(?i:{_SECRET_NAME})[\"']? ?(?:[:=]|:=|=>) ?([\"']))(?![$<{{\[])[^\"'\n]{{4,500}}(?=\2)",
    rf"(?P<keep>(?i:{_SECRET_NAME})=)(?![$<{{\[=\"'])[^\s&\"',;()]{{6,500}}+(?!\()",
    rf"(?P<keep>(?i:{_SECRET_NAME})(?:\*\*)?(?: ?[:=] ?| is | )`?)"
    r"(?=[^\s`]{0,100}\d)(?=[^\s`]{0,100}[A-Za-z])(?![$<{\[])[\w.~+/=!@#%^*-]{7,500}[\w=!]",
)
_PATTERNS = [re.compile(shape) for shape in _SHAPES]
_SECRET_FIELD = re.compile(rf"{_SECRET_NAME}$", re.IGNORECASE)


def redact(text: str) -> str:
    for pattern in _PATTERNS:
        text = pattern.sub(lambda found: (found.groupdict().get("keep") or "") + REDACTED, text)
    return text


def redact_json(value: Any) -> Any:
    """Every text in a JSON value. One under a name such as `password` goes whatever its shape."""
    if isinstance(value, dict):
        return {
            name: REDACTED if isinstance(item, str) and _SECRET_FIELD.search(name) else redact_json(item)
            for name, item in value.items()
        }
    if isinstance(value, list):
        return [redact_json(item) for item in value]
    return redact(value) if isinstance(value, str) else value
