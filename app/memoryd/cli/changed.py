"""The paths that git says have changed."""

import subprocess

from memoryd.errors import InvalidInputError

_NAMES = ("--name-only", "-z", "--no-renames")


def changed_paths(revision: str) -> list[str]:
    """In the working tree if `revision` is empty, else in that commit or range. From the repository's root."""
    top = ("-C", _git("rev-parse", "--show-toplevel").rstrip("\n"))
    if not revision:
        status = _git(*top, "status", "--porcelain", "-z", "--no-renames", "--untracked-files=all")
        names = [entry[3:] for entry in status.split("\0")]
    elif ".." in revision:
        names = _git(*top, "diff", *_NAMES, "--end-of-options", revision, "--").split("\0")
    else:
        commit = (
            "show",
            "--format=",
            "-m",
            "--first-parent",
            *_NAMES,
            "--end-of-options",
            f"{revision}^{{commit}}",
            "--",
        )
        names = _git(*top, *commit).split("\0")
    return list(dict.fromkeys(name for name in names if name.strip()))


def _git(*arguments: str) -> str:
    try:
        done = subprocess.run(["git", *arguments], capture_output=True, encoding="utf-8", errors="replace", check=False)
    except FileNotFoundError:
        raise InvalidInputError.at("--changed", "needs git, which is not on the PATH") from None
    if done.returncode:
        cause = done.stderr.strip().partition("\n")[0]
        raise InvalidInputError.at(
            "--changed", f"takes nothing, a commit or a range, in a repository; git said: {cause}"
        )
    return done.stdout
