"""A project's root, as a place that can be written in two folders only."""

from pathlib import Path

from memoryd.disk import replacing
from memoryd.project_files.layout import NOTES, RUNS

_LONGEST_READ = 2**24


class OutOfBoundsError(OSError):
    pass


class Root:
    """Every path is checked at every use, so that no name and no symbolic link leads anywhere else."""

    def __init__(self, folder: Path) -> None:
        self._folder = folder.resolve()

    def locate(self, relative: str) -> Path:
        parts = relative.split("/")
        inside = relative.startswith((f"{RUNS}/", f"{NOTES}/"))
        if not inside or any(part in ("", ".", "..") or "\\" in part or ":" in part or "\0" in part for part in parts):
            raise OutOfBoundsError(f"it is outside {RUNS}/ and {NOTES}/")
        if any(part.startswith(".") for part in parts[1:-1]):
            raise OutOfBoundsError("it is in a hidden folder")
        path = self._folder.joinpath(*parts)
        # `resolve` also sees through a Windows junction, which `is_symlink` does not.
        if any(step.is_symlink() for step in (path, *path.parents[: len(parts) - 1])) or path.resolve() != path:
            raise OutOfBoundsError("its path passes through a symbolic link")
        return path

    def read(self, relative: str) -> str | None:
        path = self.locate(relative)
        if not path.is_file():
            return None
        with path.open("rb") as file:
            return file.read(_LONGEST_READ).decode("utf-8-sig", "surrogateescape")

    def names(self, folder: str) -> list[str]:
        path = self.locate(folder)
        return sorted(child.name for child in path.iterdir()) if path.is_dir() else []

    def write(self, relative: str, content: str) -> None:
        path = self.locate(relative)
        path.parent.mkdir(parents=True, exist_ok=True)
        with replacing(path, private=False) as file:
            file.write(content.encode(errors="surrogateescape"))

    def move(self, source: str, target: str) -> None:
        destination = self.locate(target)
        destination.parent.mkdir(parents=True, exist_ok=True)
        self.locate(source).replace(destination)
