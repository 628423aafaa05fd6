"""What a program written against one surface would miss in another. `surface.py` describes the data.

What a program sends may only widen. What it gets back may gain fields, but no new type or enum value: a released
client validates each reply, and would refuse it.
"""

from math import inf

ANY = {"any": {}}
LOWER_LIMITS = ("minimum", "exclusiveMinimum", "minLength", "minItems", "minProperties")
UPPER_LIMITS = ("maximum", "exclusiveMaximum", "maxLength", "maxItems", "maxProperties")


def breaks(released, today):
    """One line for each change that could break a program."""
    return [line for name, entry in released.items() for line in _entry(name, entry, today.get(name))]


def _entry(where, old, new):
    if new is None:
        yield f"{where}: is gone"
        return
    for name, value in old.items():
        if name in ("takes", "gives"):
            yield from _fields(where, value, new.get(name, {}), sent=name == "takes")
        elif new.get(name) != value:
            yield f"{where}: {name} was {value!r}"


def _fields(where, old, new, *, sent):
    # A positional-only argument has no name, so whichever is now in its place stands for it.
    by_position = {f"argument {field['position']}": name for name, field in new.items() if "position" in field}
    kept = {name: name if name in new else by_position.get(name) for name in old}
    for name, name_today in kept.items():
        if name_today is None:
            yield f"{where} > {name}: is gone"
        else:
            yield from _field(f"{where} > {name}", old[name], new[name_today], sent=sent)
    for name, field in new.items():
        if sent and field.get("required") and name not in kept.values():
            yield f"{where} > {name}: is new and required"


def _field(where, old, new, *, sent):
    if sent and new.get("required") and not old.get("required"):
        yield f"{where}: is now required"
    if not sent and old.get("required") and not new.get("required"):
        yield f"{where}: may now be absent"
    for name in ("position", "default"):
        if sent and name in old and new.get(name) != old[name]:
            yield f"{where}: {name} was {old[name]!r}"
    yield from _type(where, old["type"], new["type"], sent=sent)


def _type(where, old, new, *, sent):
    narrow, wide = (old, new) if sent else (new, old)
    if "any" in wide:
        return
    for name, rules in narrow.items():
        wider = wide.get(name, wide.get("number") if name == "integer" else None)
        if wider is None:
            yield f"{where}: {'no longer takes' if sent else 'may now be'} {name}"
        else:
            yield from _rules(where, *((rules, wider) if sent else (wider, rules)), sent=sent)


def _rules(where, old, new, *, sent):
    narrow, wide = (old, new) if sent else (new, old)
    if "enum" in wide and not ("enum" in narrow and set(narrow["enum"]) <= set(wide["enum"])):
        yield f"{where}: values were {old.get('enum', 'free')}"
    tightened = [
        *(name for name in LOWER_LIMITS if sent and new.get(name, -inf) > old.get(name, -inf)),
        *(name for name in UPPER_LIMITS if sent and new.get(name, inf) < old.get(name, inf)),
        *(name for name in ("pattern", "format") if name in wide and wide[name] != narrow.get(name)),
    ]
    yield from (f"{where}: {name} was {old.get(name)!r}" for name in tightened)
    yield from _type(f"{where}[]", old.get("items", ANY), new.get("items", ANY), sent=sent)
    yield from _fields(where, old.get("fields", {}), new.get("fields", {}), sent=sent)
