"""A base image made from this machine's Python, for where no registry can give us python:3.11-slim."""

import re
import shutil
import ssl
import subprocess
import sys
import sysconfig
from pathlib import Path

CERTIFICATES = "/etc/ssl/certs/ca-certificates.crt"
VARIABLES = {"PATH": "/usr/local/bin:/usr/bin", "PIP_CERT": CERTIFICATES, "SSL_CERT_FILE": CERTIFICATES}

_PROGRAMS = ["sh", "cat", "install", "uname", "useradd"]
# Wheels take these for granted.
_LIBRARIES = ["libstdc++.so.6", "libgcc_s.so.1", "libdl.so.2", "libpthread.so.0", "librt.so.1", "libutil.so.1"]


def write_root(root):
    for folder in ("etc/ssl/certs", "home", "root", "tmp", "usr/bin", "usr/local/bin"):
        (root / folder).mkdir(parents=True)
    (root / "tmp").chmod(0o1777)
    (root / "bin").symlink_to("usr/bin")
    (root / "etc/passwd").write_text("root:x:0:0::/root:/bin/sh\n")
    (root / "etc/group").write_text("root:x:0:\n")
    shutil.copy(ssl.get_default_verify_paths().cafile, _under(root, CERTIFICATES))

    python, library = Path(sys.executable).resolve(), Path(sysconfig.get_path("stdlib"))
    unwanted = shutil.ignore_patterns("site-packages", "test", "idlelib", "config-*", "_tkinter*", "*.opt-?.pyc")
    for folder in filter(None, (library, sysconfig.get_config_var("WHEEL_PKG_DIR"))):
        shutil.copytree(folder, _under(root, folder), ignore=unwanted)
    (root / "usr/local/bin/python").symlink_to(python)

    programs = [shutil.copy(shutil.which(name), root / "usr/bin") for name in _PROGRAMS]
    linked = _linked_by([python, *programs, *_under(root, library).glob("lib-dynload/*.so")])
    system = next(path.parent for path in linked if path.name == "libc.so.6")
    for path in {python, *linked, *(system / name for name in _LIBRARIES)}:
        _under(root, path).parent.mkdir(parents=True, exist_ok=True)
        shutil.copy(path, _under(root, path))


def _linked_by(binaries):
    listing = subprocess.run(["ldd", *binaries], capture_output=True, text=True, check=True).stdout
    return {Path(path) for path in re.findall(r"(/\S+) \(0x", listing)}


def _under(root, path):
    return root / Path(path).relative_to("/")
