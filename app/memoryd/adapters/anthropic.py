"""Claude's memory tool, with its files kept in memoryd.

A file is a `document` whose key is its path. A folder is the start of some paths, and so exists while it holds a file.
Replies to commands that succeed are worded as the SDK's own tool words them, since that is what Claude expects.
"""

import posixpath
from collections import Counter
from collections.abc import Callable
from contextlib import suppress
from pathlib import PurePosixPath
from typing import Annotated, Any

from anyio.to_thread import run_sync
from pydantic import Field, TypeAdapter, ValidationError

from memoryd.adapters.base import Backend, Records, needs_extra
from memoryd.errors import ConflictError, InvalidInputError, MemorydError, NotFoundError
from memoryd.schemas.base import field_errors, shown
from memoryd.schemas.records import Record
from memoryd.schemas.values import MAX_KEY

with needs_extra("anthropic"):
    from anthropic.lib.tools import BetaFunctionToolResultType, ToolError
    from anthropic.tools.memory import BetaAbstractMemoryTool, BetaAsyncAbstractMemoryTool
    from anthropic.types.beta import BetaCacheControlEphemeralParam as CacheControl
    from anthropic.types.beta import BetaMemoryTool20250818CreateCommand as Create
    from anthropic.types.beta import BetaMemoryTool20250818DeleteCommand as Delete
    from anthropic.types.beta import BetaMemoryTool20250818InsertCommand as Insert
    from anthropic.types.beta import BetaMemoryTool20250818RenameCommand as Rename
    from anthropic.types.beta import BetaMemoryTool20250818StrReplaceCommand as Replace
    from anthropic.types.beta import BetaMemoryTool20250818ViewCommand as View

__all__ = ["AsyncMemorydTool", "MemorydTool"]

_ROOT = "/memories"
_COMMAND: TypeAdapter[Any] = TypeAdapter(
    Annotated[View | Create | Replace | Insert | Delete | Rename, Field(discriminator="command")]
)


class MemorydTool(BetaAbstractMemoryTool):
    """A tool for `tool_runner(tools=[...])`, in one user's project. Those default as they do for `memory`."""

    def __init__(
        self,
        memory: Backend,
        *,
        user: str | None = None,
        project: str | None = None,
        cache_control: CacheControl | None = None,
    ) -> None:
        super().__init__(cache_control=cache_control)
        self._memory = memory
        self._records = Records(memory, "document", user, project)

    def call(self, input: object) -> BetaFunctionToolResultType:
        """What the model got wrong goes back to it as a `ToolError`."""
        try:
            command = _COMMAND.validate_python(input)
        except ValidationError as error:
            raise ToolError(InvalidInputError(field_errors(error.errors())).detail) from None
        try:
            return self.execute(command)
        except InvalidInputError as error:
            raise ToolError(error.detail) from error

    def view(self, command: View) -> str:
        path = _normal(command.path)
        if file := self._records.first(key=path):
            first, last = command.view_range if command.view_range and len(command.view_range) == 2 else (1, -1)
            lines = _numbered(file.content, max(first, 1), None if last == -1 else last)
            return f"Here's the content of {command.path} with line numbers:\n{lines}"
        sizes = {file.key or "": len(file.content.encode()) for file in self._records.each(where=_inside(path))}
        if not sizes and path != _ROOT:
            raise _missing(command.path)
        heading = f"Here're the files and directories up to 2 levels deep in {command.path}, excluding hidden items:"
        return "\n".join([heading, f"{_size(sum(sizes.values()))}\t{command.path}", *_listing(path, sizes)])

    def create(self, command: Create) -> str:
        path = _normal(command.path)
        self._check_is_free(path)
        try:
            result = self._memory.upsert(
                command.file_text, **self._records.fields, key=path, title=path, source="anthropic", expected_version=0
            )
        except ConflictError:
            raise _taken(path) from None
        if result.reason:
            raise ToolError(f"{path} was not saved, because memory is {result.reason}.")
        return f"File created successfully at: {command.path}"

    def str_replace(self, command: Replace) -> str:
        def replaced(text: str) -> str:
            if (count := text.count(command.old_str)) != 1:
                raise ToolError(f"Nothing was replaced: old_str must occur once in {command.path}, not {count} times.")
            return text.replace(command.old_str, command.new_str)

        before, after = self._edit(command.path, replaced)
        line = before.count("\n", 0, before.index(command.old_str)) + 1
        heading = "The memory file has been edited. Here is the snippet showing the change (with line numbers):"
        return f"{heading}\n{_numbered(after, max(line - 2, 1), line + 2)}"

    def insert(self, command: Insert) -> str:
        def inserted(text: str) -> str:
            lines = text.removesuffix("\n").split("\n") if text else []
            if not 0 <= command.insert_line <= len(lines):
                raise ToolError(f"insert_line must be from 0 to {len(lines)}, not {command.insert_line}.")
            lines.insert(command.insert_line, command.insert_text.rstrip("\n"))
            return "\n".join(lines).removesuffix("\n") + "\n"

        self._edit(command.path, inserted)
        return f"The file {command.path} has been edited."

    def delete(self, command: Delete) -> str:
        if not self._records.clear(_at_or_inside(_below_root(command.path))):
            raise _missing(command.path)
        return f"Successfully deleted {command.path}"

    def rename(self, command: Rename) -> str:
        old, new = _below_root(command.old_path), _normal(command.new_path)
        files = [*self._records.each(where=_at_or_inside(old))]
        if not files:
            raise _missing(command.old_path)
        self._check_is_free(new)
        if new.startswith(f"{old}/"):
            raise ToolError(f"{old} cannot be moved into itself.")
        self._move([(file, _normal(new + (file.key or "").removeprefix(old))) for file in files])
        return f"Successfully renamed {command.old_path} to {command.new_path}"

    def clear_all_memory(self) -> str:
        self._records.clear(_inside(_ROOT))
        return "All memory cleared"

    def _check_is_free(self, path: str) -> None:
        if path == _ROOT or self._records.first(where=_at_or_inside(path)):
            raise _taken(path)
        for folder in map(str, PurePosixPath(path).parents[:-2]):
            if self._records.first(key=folder):
                raise ToolError(f"{folder} is a file, so it cannot hold {path}.")

    def _edit(self, path: str, change: Callable[[str], str]) -> tuple[str, str]:
        """The text before and after. If another writer came between, the change is made again on their text."""
        while file := self._records.first(key=_normal(path)):
            text = change(file.content)
            with suppress(ConflictError, NotFoundError):
                self._memory.patch(file.id, user=file.user, content=text, expected_version=file.version)
                return file.content, text
        raise ToolError(f"There is no file at {path}.")

    def _move(self, moves: list[tuple[Record, str]]) -> None:
        """Each file keeps its id and history, and is at all times in one place. After a failure, all move back."""
        moved: list[Record] = []
        try:
            for file, path in moves:
                with suppress(NotFoundError):  # deleted meanwhile
                    self._memory.patch(file.id, user=file.user, key=path, title=path)
                    moved.append(file)
        except MemorydError as error:
            for file in moved:
                self._memory.patch(file.id, user=file.user, key=file.key, title=file.title)
            raise ToolError(f"Nothing was renamed. {error.detail}") from error


class AsyncMemorydTool(BetaAsyncAbstractMemoryTool):
    """`MemorydTool` for `AsyncAnthropic`."""

    def __init__(
        self,
        memory: Backend,
        *,
        user: str | None = None,
        project: str | None = None,
        cache_control: CacheControl | None = None,
    ) -> None:
        super().__init__(cache_control=cache_control)
        self._tool = MemorydTool(memory, user=user, project=project)

    async def call(self, input: object) -> BetaFunctionToolResultType:
        return await run_sync(self._tool.call, input)

    async def view(self, command: View) -> str:
        return await run_sync(self._tool.view, command)

    async def create(self, command: Create) -> str:
        return await run_sync(self._tool.create, command)

    async def str_replace(self, command: Replace) -> str:
        return await run_sync(self._tool.str_replace, command)

    async def insert(self, command: Insert) -> str:
        return await run_sync(self._tool.insert, command)

    async def delete(self, command: Delete) -> str:
        return await run_sync(self._tool.delete, command)

    async def rename(self, command: Rename) -> str:
        return await run_sync(self._tool.rename, command)

    async def clear_all_memory(self) -> str:
        return await run_sync(self._tool.clear_all_memory)


def _normal(path: str) -> str:
    normal = posixpath.normpath(path)
    if not f"{normal}/".startswith(f"{_ROOT}/"):
        raise ToolError(f"A path must be in {_ROOT}, and {shown(path)} is not.")
    if len(normal) >= MAX_KEY or not normal.isprintable():
        raise ToolError(f"A path must be under {MAX_KEY} printable characters, and {shown(path)} is not.")
    return normal


def _below_root(path: str) -> str:
    if (normal := _normal(path)) == _ROOT:
        raise ToolError(f"{_ROOT} itself cannot be deleted or renamed.")
    return normal


def _inside(folder: str) -> dict[str, Any]:
    return {"key": {"$prefix": f"{folder}/"}}


def _at_or_inside(path: str) -> dict[str, Any]:
    return {"$or": [{"key": path}, _inside(path)]}


def _missing(path: str) -> ToolError:
    return ToolError(f"The path {path} does not exist.")


def _taken(path: str) -> ToolError:
    return ToolError(f"{path} already exists. Edit it, delete it first, or choose another path.")


def _numbered(text: str, first: int, last: int | None) -> str:
    return "\n".join(f"{number:6}\t{line}" for number, line in enumerate(text.split("\n")[first - 1 : last], first))


def _listing(folder: str, sizes: dict[str, int]) -> list[str]:
    """Two levels, without hidden names. A folder is as large as its files together."""
    entries = Counter[tuple[str, ...]]()
    for path, size in sizes.items():
        names = tuple(path.removeprefix(f"{folder}/").split("/"))
        for entry in {names[:1], names[:2]}:
            if not any(name.startswith(".") for name in entry):
                entries[entry] += size
    paths = (("/".join((folder, *entry)), size) for entry, size in sorted(entries.items()))
    return [f"{_size(size)}\t{path}{'' if path in sizes else '/'}" for path, size in paths]


def _size(size: int) -> str:
    power = min(max(size.bit_length() - 1, 0) // 10, 3)
    amount = size / 1024**power
    return f"{amount:.{0 if amount.is_integer() else 1}f}{'BKMG'[power]}"
