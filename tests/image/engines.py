"""Build an image and run containers, with Docker or with buildah."""

import json
import os
import shutil
import subprocess
import uuid
from contextlib import ExitStack, contextmanager

from tests.image import stand_in


class Engine:
    def __init__(self, folder, *program):
        self.folder, self.cleanup, self._program = folder, ExitStack(), program
        self._environment = dict(os.environ)  # before each test is given a home without Docker's settings

    def command(self, *arguments):
        return subprocess.Popen(
            [*self._program, *map(str, arguments)],
            env=self._environment,
            stdin=subprocess.DEVNULL,
            stdout=subprocess.PIPE,
            stderr=subprocess.PIPE,
            text=True,
        )

    def call(self, *arguments):
        return output_of(self.command(*arguments))


class Docker(Engine):
    def __init__(self, folder):
        super().__init__(folder, "docker")

    def build(self, source, extras):
        self.call("build", "--build-arg", f"EXTRAS={extras}", "--tag", image := _new_name(), source)
        self.cleanup.callback(self.call, "rmi", image)
        return image

    def config(self, image):
        return json.loads(self.call("image", "inspect", image))[0]["Config"]

    def volume(self, image):
        name = self.call("volume", "create", _new_name())
        self.cleanup.callback(self.call, "volume", "rm", name)
        return name

    @contextmanager
    def container(self, image, command, options, port=None):
        published = ["--publish", f"127.0.0.1:{port}:{port}"] if port else []
        confined = ["--cap-drop", "ALL", "--security-opt", "no-new-privileges"]
        name = self.call("create", *confined, *published, *options, image, *command)
        try:
            yield self.command("start", "--attach", name), lambda *more: self.call("exec", name, *more)
        finally:
            self.call("stop", name)
            self.call("rm", "--volumes", name)


class Buildah(Engine):
    """Needs no daemon, registry or namespaces, but does need root. Containers share this machine's network."""

    def __init__(self, folder):
        storage = ["--root", folder / "storage", "--runroot", folder / "run", "--storage-driver", "vfs"]
        super().__init__(folder, "buildah", *storage)
        self._environment |= {"BUILDAH_ISOLATION": "chroot", "BUILDAH_FORMAT": "docker"}  # OCI has no HEALTHCHECK
        self.cleanup.callback(shutil.rmtree, folder / "storage")  # vfs keeps a whole copy for each layer
        stand_in.write_root(folder / "base")
        empty = self.call("from", "scratch")
        self.call("copy", empty, folder / "base", "/")
        self.call("config", *flags("--env", stand_in.VARIABLES, "="), empty)
        self.call("commit", "--rm", empty, "stand-in")

    def build(self, source, extras):
        arguments = flags("--build-arg", {"BASE": "localhost/stand-in", "EXTRAS": extras}, "=")
        self.call("build", "--layers", "--pull-never", *arguments, "--tag", image := _new_name(), source)
        return image

    def config(self, image):
        return json.loads(self.call("inspect", "--type", "image", image))["Docker"]["config"]

    def volume(self, image):
        """Like Docker's, it starts as a copy of the image's folder, with the same owner and mode."""
        name, folder = self.call("from", "--pull-never", image), self.folder / _new_name()
        subprocess.run(["cp", "--archive", self.call("mount", name) + "/data", folder], check=True)
        self.call("rm", name)
        return folder

    @contextmanager
    def container(self, image, command, options, port=None):
        name = self.call("from", "--pull-never", image)
        self.call("config", "--volume", "/data-", name)  # or buildah mounts a volume of its own over the given one
        run = ["run", *options, name, "--"]
        process = self.command(*run, *command)
        try:
            yield process, lambda *more: self.call(*run, *more)
        finally:
            if process.poll() is None:
                process.terminate()
                process.communicate(timeout=60)
            self.call("rm", name)


def chosen_engine():
    """IMAGE_ENGINE decides. Without it, Docker if its engine answers: the client alone is often installed."""
    if name := os.environ.get("IMAGE_ENGINE"):
        return {"docker": Docker, "buildah": Buildah}[name]
    if shutil.which("docker") and subprocess.run(["docker", "info"], capture_output=True).returncode == 0:
        return Docker
    assert shutil.which("buildah"), "These tests need a running Docker engine, or buildah."
    return Buildah


def flags(flag, pairs, separator):
    return [part for left, right in pairs.items() for part in (flag, f"{left}{separator}{right}")]


def output_of(process):
    output, errors = process.communicate(timeout=1800)
    assert process.returncode == 0, output + errors
    return output.strip()


def _new_name():
    return f"memoryd-test-{uuid.uuid4().hex[:12]}"
