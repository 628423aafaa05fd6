def test_stats_count_by_the_utc_day_of_creation_when_asked(api, memory):
    for moment in ("2025-03-01T23:30:00-01:00", "2025-03-02T23:59:59Z", "2025-03-01T00:00:00Z", "1969-12-31T12:00:00Z"):
        memory.add(moment, created_at=moment, user="ann")
    memory.add("Someone else's.", user="bob")
    assert memory.compact().archived

    counted = api.get("/v1/stats", params={"user": "ann", "by_day": True}).json()["by_day"]
    assert list(counted.items()) == [("1969-12-31", 1), ("2025-03-01", 1), ("2025-03-02", 2)]
    assert "by_day" not in api.get("/v1/stats").json()


def test_stats_count_the_sessions_that_are_listed_when_asked(memory):
    memory.sessions.start(project="shop")
    turns = [("shop", "monday"), ("shop", "monday"), ("shop", "tuesday"), ("shop", None), ("blog", "monday")]
    for number, (project, session) in enumerate(turns):
        memory.add(f"Asked: question {number}", kind="exchange", project=project, session=session)
    memory.archive(memory.add("Asked: long ago", kind="exchange", project="shop", session="sunday").id)

    listed = memory.sessions.list(project="shop").sessions
    assert memory.stats(project="shop", sessions=True).sessions == len(listed) == 3
    assert (memory.stats(sessions=True).sessions, memory.stats().sessions) == (4, None)
