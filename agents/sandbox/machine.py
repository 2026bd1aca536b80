"""The parts of the machine that a sandbox hides, and the programs that it shows again."""

import contextlib
import os
import pwd
import shlex
import sys
import tempfile
from pathlib import Path

from django.conf import settings

from agents.options import SANDBOX_READABLE, SANDBOX_WRITABLE, WORKTREE_ROOT
from agents.sandbox.view import Mode, View, real

# Besides the homes. Most Unix sockets are in these.
SHARED = ("/home", "/tmp", "/var/tmp", "/run", "/var/run")
# These may be links to another place.
SECRETS = (".env", "token", "secret-key", "server.json", "agentic.sqlite3", "backups")
SYSTEM = ("/etc/resolv.conf", "/run/current-system")
# What a program on the PATH needs besides its own folder. None of them holds a login.
TOOLS = (
    *(".pyenv", ".rbenv", ".nvm", ".asdf", ".volta", ".rustup", ".sdkman", ".deno/bin", ".bun/install/global"),
    *(".local/share/uv/python", ".local/share/uv/tools", ".local/share/pipx", ".local/pipx", ".local/share/mise"),
    *(".local/share/fnm", ".local/share/pnpm", ".cache/ms-playwright", ".tool-versions", ".config/mise/config.toml"),
    *(".nodenv", ".goenv", ".fnm", ".config/nvm", ".local/share/nvm", ".asdfrc", ".local/state/mise/trusted-configs"),
    *(".config/git/ignore", ".config/git/attributes", ".agents/skills"),
)
BESIDE_BIN = ("lib", "lib64", "libexec", "include", "pyvenv.cfg")
CERTIFICATES = (
    *("SSL_CERT_FILE", "SSL_CERT_DIR", "NODE_EXTRA_CA_CERTS", "REQUESTS_CA_BUNDLE", "CURL_CA_BUNDLE"),
    *("PIP_CERT", "GIT_SSL_CAINFO", "CARGO_HTTP_CAINFO"),
)
OWN_CODE = Path(__file__).parents[2]


def homes(env: dict[str, str]) -> list[Path]:
    """The command's own comes first. ssh goes by the account's, whatever HOME says."""
    found = [env.get("HOME", "~"), "~"]
    with contextlib.suppress(KeyError):
        found.append(pwd.getpwuid(os.getuid()).pw_dir)
    return [Path(os.path.expanduser(each)) for each in found if real(each) != Path(os.sep)]


def hide_what_is_private(view: View, env: dict[str, str]) -> None:
    runtime = filter(None, [os.environ.get("XDG_RUNTIME_DIR"), tempfile.gettempdir()])
    for path in (*SHARED, *runtime, *map(str, (*homes(env), settings.DATA_DIR, WORKTREE_ROOT.get()))):
        view.hide(path)


def hide_secrets(view: View, env: dict[str, str]) -> None:
    """Last, so that it holds inside whatever was shown."""
    for path in (*(home / ".ssh" for home in homes(env)), *(settings.DATA_DIR / name for name in SECRETS)):
        if view.mode_at(real(path)) != Mode.EMPTY:
            view.hide(real(path))


def hide_sockets(view: View) -> None:
    """A read-only mount does not stop a connection. Those that the user chose to show stay."""
    chosen = [real(each) for each in SANDBOX_READABLE.get()]
    with contextlib.suppress(OSError):
        lines = os.fsdecode(Path("/proc/net/unix").read_bytes()).splitlines()
        for path in map(real, filter(os.path.isabs, {line.split(None, 7)[-1] for line in lines})):
            if view.mode_at(path) == Mode.READ and not any(map(path.is_relative_to, chosen)):
                view.hide(path)


def show_agentic(view: View) -> None:
    for path in (sys.prefix, sys.base_prefix, OWN_CODE, sys.executable):
        view.show(path)


def show_chosen(view: View) -> None:
    for option, mode in ((SANDBOX_WRITABLE, Mode.WRITE), (SANDBOX_READABLE, Mode.READ)):
        for path in option.get():
            view.show(path, mode)


def show_tools(view: View, env: dict[str, str]) -> None:
    named = [env.get(name, "") for name in CERTIFICATES]
    for path in (*SYSTEM, *filter(os.path.isabs, named), *(f"{home}/{name}" for home in homes(env) for name in TOOLS)):
        view.show(path)
    for folder in filter(os.path.isabs, env.get("PATH", "").split(os.pathsep)):
        show_installation(view, Path(folder))


def keep_path(view: View, env: dict[str, str], scratch: Path) -> None:
    """Codex runs commands in a login shell. /etc/profile resets its PATH, and the user's own profile is hidden."""
    for profile in (real(home) / ".profile" for home in homes(env)):
        if "PATH" in env and view.mode_at(profile) == Mode.EMPTY:
            (scratch / "profile").write_bytes(os.fsencode(f"export PATH={shlex.quote(env['PATH'])}\n"))
            view.put(profile, Mode.READ, scratch / "profile")


def show_program(view: View, arguments: list[str]) -> None:
    """With the files that its arguments name, such as a script."""
    show_installation(view, real(arguments[0]).parent)
    if (
        arguments[1:]
        and os.path.isabs(arguments[1])
        and os.path.isfile(arguments[1])
        and os.access(arguments[1], os.X_OK)
    ):
        show_installation(view, real(arguments[1]).parent)  # The first is then its interpreter.
    for path in arguments:
        if os.path.isabs(path) and os.path.isfile(path):
            view.show(path)


def show_installation(view: View, folder: Path) -> None:
    """Not the whole folder above `bin`: ~/.cargo and ~/.local hold logins too."""
    view.show(next((each for each in reversed(folder.parents) if each.name == "node_modules"), folder))
    for name in BESIDE_BIN if folder.name == "bin" else ():
        view.show(folder.parent / name)
