def add(memory, content, *targets, **fields):
    return memory.add(content, relations=[{"type": "uses", "to": to} for to in targets], **fields).id


def reached(memory, record_id, **options):
    return {one.content: one.distance for one in memory.related(record_id, **options).records}


def test_relations_are_walked_both_ways_to_a_depth_and_around_cycles(memory):
    a = add(memory, "a")
    b = add(memory, "b", a)
    c = add(memory, "c", b, "dangling")
    d = add(memory, "d", c)
    assert reached(memory, b) == {"a": 1, "c": 1}
    assert reached(memory, a, depth=2) == {"b": 1, "c": 2}

    memory.patch(a, relations=[{"type": "closes", "to": d}, {"type": "is", "to": a}])

    assert reached(memory, a, depth=5) == {"b": 1, "d": 1, "c": 2}
    edges = {(edge.source, edge.type, edge.to) for edge in memory.related(a).relations}
    assert edges == {(a, "closes", d), (a, "is", a), (b, "uses", a)}


def test_the_walk_never_leaves_the_scope_or_passes_through_another(memory):
    shared, beyond = add(memory, "global"), add(memory, "beyond", project="p")
    other = add(memory, "other project", beyond, project="q")
    theirs = add(memory, "theirs", beyond, user="kim", project="p")
    root = add(memory, "root", shared, other, theirs, project="p")
    add(memory, "points in", root, user="kim", project="p")

    assert reached(memory, root, depth=5) == {"global": 1}
    assert reached(memory, shared, depth=5) == {}


def test_a_hub_is_cut_at_the_limit_and_says_so(api, memory):
    hub = add(memory, "hub")
    for number in range(5):
        add(memory, f"spoke {number}", hub)

    cut = memory.related(hub, limit=3)

    assert (len(cut.records), cut.truncated, memory.related(hub, limit=5).truncated) == (3, True, False)
    assert api.get(f"/v1/records/{hub}/related?depth=6").status_code == 422
    assert api.get(f"/v1/records/{hub}/related?user=kim").status_code == 404
