def test_stats_count_by_the_utc_day_of_creation_when_asked(api, memory):
    for moment in ("2025-03-01T23:30:00-01:00", "2025-03-02T23:59:59Z", "2025-03-01T00:00:00Z", "1969-12-31T12:00:00Z"):
        memory.add(moment, created_at=moment, user="ann")
    memory.add("Someone else's.", user="bob")
    assert memory.compact().archived

    counted = api.get("/v1/stats", params={"user": "ann", "by_day": True}).json()["by_day"]
    assert list(counted.items()) == [("1969-12-31", 1), ("2025-03-01", 1), ("2025-03-02", 2)]
    assert "by_day" not in api.get("/v1/stats").json()
