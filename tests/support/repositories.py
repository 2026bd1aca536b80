import os
import subprocess
from pathlib import Path

GIT_CONFIG = str(Path(__file__).with_name("gitconfig"))
IDENTITY = ["-c", "user.name=Test", "-c", "user.email=test@example.com"]


def git(folder, *arguments, check=True):
    env = {**os.environ, "GIT_CONFIG_GLOBAL": os.devnull}
    result = subprocess.run(["git", "-C", folder, *IDENTITY, *arguments], capture_output=True, text=True, env=env)
    assert not (check and result.returncode), result.stderr
    return result.stdout.rstrip("\n")


def write(folder, files):
    for name, content in files.items():
        (folder / name).parent.mkdir(parents=True, exist_ok=True)
        (folder / name).write_bytes(content if isinstance(content, bytes) else content.encode())


def commit(folder, files, message="Change"):
    write(folder, files)
    git(folder, "add", "--all")
    git(folder, "commit", "--allow-empty", "-m", message)
    return git(folder, "rev-parse", "HEAD")


def make_repository(folder):
    folder.mkdir(parents=True)
    git(folder, "init", "--initial-branch=main")
    commit(folder, {"README.md": "# Sample\n", "app.py": "print('hi')\n", ".gitignore": ".env\nbuild/\n"}, "Start")
    return folder
