"""The yardstick: a FastAPI route that does nothing, under memoryd's own socket, uvicorn and telemetry settings."""

from fastapi import FastAPI

from memoryd.api.app import NO_TELEMETRY
from memoryd.api.server import listen, run

app = FastAPI(telemetry=NO_TELEMETRY)


@app.post("/v1/records", status_code=201)
async def nothing() -> dict[str, bool]:
    return {"added": True}


if __name__ == "__main__":
    with listen("127.0.0.1", 0) as listener:
        print(f"serving on http://127.0.0.1:{listener.getsockname()[1]}", flush=True)
        run(app, listener)
