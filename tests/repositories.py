"""Real git repositories."""

import subprocess


def git(folder, *arguments):
    identity = ["-c", "user.name=Kim", "-c", "user.email=kim@example.org", "-c", "protocol.file.allow=always"]
    done = subprocess.run(["git", *identity, "-C", folder, *arguments], check=True, capture_output=True, text=True)
    return done.stdout.strip()


def repository(folder, **remotes):
    folder.mkdir(parents=True)
    git(folder, "init")
    git(folder, "commit", "--allow-empty", "-m", "Start")
    for name, url in remotes.items():
        git(folder, "remote", "add", name, url)
    return folder
