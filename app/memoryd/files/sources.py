"""What a caller may hand to import, as one seekable binary file."""

import hashlib
import io
import os
import shutil
from collections.abc import Iterator
from contextlib import ExitStack, contextmanager
from pathlib import Path
from typing import IO

from memoryd.disk import open_to_read, spooling
from memoryd.errors import InvalidInputError


@contextmanager
def opened(source: str | os.PathLike[str] | IO[bytes], *, spool_in: Path) -> Iterator[IO[bytes]]:
    if isinstance(source, io.TextIOBase):
        raise InvalidInputError.at("source", 'must be opened in binary mode ("rb")')
    with ExitStack() as stack:
        file = stack.enter_context(open_to_read(Path(source))) if isinstance(source, str | os.PathLike) else source
        if not file.seekable():
            with spooling(spool_in) as spool:
                shutil.copyfileobj(file, spool)
            file = stack.enter_context(spool)
        yield file


def digest_of(file: IO[bytes]) -> str:
    start, digest = file.tell(), hashlib.sha256()
    while block := file.read(2**20):
        digest.update(block)
    file.seek(start)
    return digest.hexdigest()
