"""The folders and files that the web page sends together, and its report on them."""

from typing import Annotated

from pydantic import AfterValidator, Field

from memoryd.schemas.base import Reply, Request
from memoryd.schemas.transfer import ImportReport

MAX_LISTED = 200_000
MAX_LISTING_BYTES = 32 * 2**20
TOO_MANY = f"A folder may hold {MAX_LISTED:,} files. Choose the one within it that has the memory."
_DEEPEST = 64


def _plain(path: str) -> str:
    parts = path.split("/")
    if {"", ".", ".."}.intersection(parts) or len(parts) > _DEEPEST:
        raise ValueError(f"must be a path such as notes/a.md, of at most {_DEEPEST} parts")
    return path


_Path = Annotated[str, Field(max_length=4_096), AfterValidator(_plain)]


class Upload(Request):
    """The first line of the body. The bytes of each file in `sent` follow it."""

    paths: list[_Path] = Field(min_length=1)
    """Every file, from the folder that was chosen downwards."""
    sent: list[tuple[_Path, Annotated[int, Field(ge=0)]]] = Field(default_factory=list)
    """Each with its size."""
    is_update: bool | None = None
    """The answer to `doubts`: whether these are later states of the folders that were imported under their names."""


class FileReport(ImportReport):
    path: str


class Note(Reply):
    path: str
    reason: str


class UploadReport(Reply):
    wanted: list[str] = Field(default_factory=list)
    """The files to send. While any is named, nothing has been imported."""
    doubts: list[Note] = Field(default_factory=list)
    """The folders that may be later states of earlier ones. While any is named, nothing has been imported."""
    files: list[FileReport] = Field(default_factory=list)
    notes: list[Note] = Field(default_factory=list)
    """What a folder or file was taken for."""
    unread: list[Note] = Field(default_factory=list)
