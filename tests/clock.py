from datetime import UTC, datetime, timedelta


class FakeClock:
    def __init__(self):
        self.now = datetime(2026, 3, 18, 12, 0, tzinfo=UTC)

    def __call__(self):
        return self.now

    def advance(self, **span):
        self.now += timedelta(**span)

    def ago(self, **span):
        return self.now - timedelta(**span)
