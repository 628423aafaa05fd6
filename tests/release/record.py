"""Record the memoryd that Python imports as a release: `python -m tests.release.record NAME`."""

import contextlib
import os
import shlex
import shutil
import subprocess
import sys
import tempfile
import zipfile
from pathlib import Path

import memoryd
from tests.clock import FakeClock
from tests.contents import exported, parsed
from tests.release import program
from tests.release.recordings import EXPORTS, PYTHON, RECORDED, write_json, write_surface
from tests.release.surface import surface_of

AGENTS = ("claude-code", "cursor", "codex")
PACKAGE = Path(memoryd.__file__).parent


def python(*arguments):
    return subprocess.run([sys.executable, *arguments], check=True, stdout=subprocess.PIPE, encoding="utf-8").stdout


def archive(path, files):
    with zipfile.ZipFile(path, "w") as zipped:
        for name, file in sorted(files.items()):
            zipped.writestr(zipfile.ZipInfo(name), file.read_bytes(), zipfile.ZIP_DEFLATED)


def read_everything(memory):
    """Only reads whose replies follow from what is stored. Ranking and the wording of context may improve."""
    call = program.Calls(memory)
    for line in parsed(exported(memory)):
        call("history", line["id"])
    for session in memory.sessions.list(**program.SCOPE).sessions:
        call("scratch.list", session.session_id)
    for verb in ("list", "sessions.list", "tasks.board"):
        call(verb, **program.SCOPE)
    call("list", archived=True, **program.SCOPE)
    call("events.list", after=0, **program.SCOPE)
    for verb in ("stats", "projects", "keys.list"):
        call(verb)
    return call.made


def with_replies(memory, calls):
    return [call | {"reply": program.perform(memory, **call).model_dump(mode="json")} for call in calls]


def record_store(release, state):
    with memoryd.Memory(state_dir=state, clock=(clock := FakeClock()), background=False) as memory:
        keys = program.use_everything(calls := program.Calls(memory))
        for name, file in EXPORTS.items():
            (release / file).write_bytes(exported(memory, format=name))
        reads = with_replies(memory, read_everything(memory))
        retries = with_replies(memory, [call for call in calls.made if "idempotency_key" in call["keywords"]])
        moment = {"now": clock.now.isoformat()}
        write_json(release / "calls.json", {"clock": moment, "keys": keys, "reads": reads, "retries": retries})
    kept = [path for path in state.rglob("*") if path.is_file() and path.suffix != ".lock"]
    archive(release / "state.zip", {path.relative_to(state).as_posix(): path for path in kept})


def record_client(release):
    loaded = "import sys; from memoryd import Client"
    listing = "print(*(one.__file__ for name, one in sys.modules.items() if name.startswith('memoryd')), sep='\\n')"
    modules = map(Path, python("-c", f"{loaded}; {listing}").splitlines())
    files = {path.relative_to(PACKAGE.parent).as_posix(): path for path in modules}
    archive(release / "client.zip", files | {"__main__.py": Path(program.__file__)})


def record_installed(release, home):
    for agent in AGENTS:
        python("-m", "memoryd", "install", agent)
    for path in (path for path in home.rglob("*") if path.suffix in (".json", ".toml")):
        text = path.read_text(encoding="utf-8").replace(shlex.quote(sys.executable), PYTHON)
        copy = release / "installed" / path.relative_to(home).as_posix().lstrip(".").replace("/", "-")
        copy.parent.mkdir(exist_ok=True)
        copy.write_bytes(text.replace(sys.executable, PYTHON).encode())


def record(release, folder):
    """Everything happens in `folder`, out of reach of the developer's own settings and agents."""
    for name in [name for name in os.environ if name.upper().startswith(("MEMORY_", "XDG_", "CLAUDE_", "CODEX_"))]:
        del os.environ[name]
    (home := folder / "home").mkdir()
    os.environ.update(HOME=str(home), USERPROFILE=str(home), PYTHONPATH=str(PACKAGE.parent))
    with memoryd.Memory(state_dir=folder / "empty", background=False) as memory:
        write_surface(release, surface_of(memory))
    record_store(release, folder / "state")
    record_client(release)
    record_installed(release, home)


if __name__ == "__main__":
    if len(sys.argv) != 2:
        sys.exit(__doc__)
    if (target := RECORDED / sys.argv[1]).exists():
        sys.exit(f"{target} exists, and a recorded release is never rewritten.")
    with tempfile.TemporaryDirectory() as temporary, contextlib.chdir(temporary):
        (draft := Path(temporary, "recording")).mkdir()
        record(draft, Path(temporary))
        shutil.copytree(draft, target)
    print(f"Recorded {PACKAGE} in {target}")
