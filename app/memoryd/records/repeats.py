"""What a record gains from an add that repeats it, so that answering "duplicate" loses nothing."""

from typing import Any

from memoryd.records.lifetimes import Policy
from memoryd.schemas.records import LIST_FIELDS, Record
from memoryd.schemas.values import MAX_ITEMS
from memoryd.system.clock import DAY

# Not where the record came from, which stays the first writer's, nor a task's stage and assignee.
_FILLED = ("severity", "fingerprint", "sha", "pr_number", "priority", "category", "confidence")


def gains(stored: Record, repeat: Record, policy: Policy, now: int) -> dict[str, Any]:
    """The changes to make to `stored`. Most repeats bring none."""
    changes: dict[str, Any] = {}
    repeat = repeat.model_copy(update={"relations": [one for one in repeat.relations if one.to != stored.id]})
    for name in LIST_FIELDS:
        has = getattr(stored, name)
        if more := [item for item in getattr(repeat, name) if item not in has][: max(MAX_ITEMS - len(has), 0)]:
            changes[name] = [*has, *more]
    for name in _FILLED:
        if getattr(stored, name) is None and getattr(repeat, name) is not None:
            changes[name] = getattr(repeat, name)
    if repeat.metadata.keys() - stored.metadata.keys():
        changes["metadata"] = repeat.metadata | stored.metadata
    if repeat.pinned and not stored.pinned:
        changes["pinned"] = True
    return changes | _longer_life(stored, repeat, policy, now)


def _longer_life(stored: Record, repeat: Record, policy: Policy, now: int) -> dict[str, Any]:
    has, wanted = policy.found_until(stored), policy.found_until(repeat)
    if wanted <= max(has, now):
        return {}
    if repeat.expires_at != stored.expires_at:
        return {"expires_at": repeat.expires_at}
    # Every repeat is a little younger than its record. Verifying for each would make a storm of them a storm of writes.
    return {"verified_at": repeat.touched_at} if wanted - has >= min(DAY, (wanted - now) / 2) else {}
