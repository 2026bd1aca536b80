"""The parts of the machine that a sandbox hides, and the programs that it shows again."""

import contextlib
import os
import pwd
import re
import shlex
import sys
import tempfile
from pathlib import Path

from django.conf import settings

from agents.options import WORKTREE_ROOT
from agents.sandbox.allowances import READ, WRITE, Allowance, is_local, paths_of
from agents.sandbox.network.plan import NAME_SERVER
from agents.sandbox.view import Mode, View, real

# The folders at the top that hold the system. Any other may hold someone's work.
OF_THE_SYSTEM = re.compile(
    r"s?bin|lib\w*|usr|etc|opt|var|dev|proc|sys|boot|nix|gnu|snap|System|Library|Applications|private|cores"
)
# Most Unix sockets are in these.
SHARED = ("/tmp", "/var/tmp", "/var/run", "/var/www")
# Secrets in the data folder. Each may be a link to another place.
SECRETS = (".env", "token", "secret-key", "server.json", "agentic.sqlite3", "backups")
SYSTEM = ("/etc/resolv.conf", "/run/current-system", "/home/linuxbrew/.linuxbrew")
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
OWN_PACKAGES = ("agentic_site", "agents", "tasks")


def homes(env: dict[str, str]) -> list[Path]:
    """Return the home folders, the command's own first. ssh goes by the account's, whatever HOME says."""
    found = [env.get("HOME", "~"), "~"]
    with contextlib.suppress(KeyError):
        found.append(pwd.getpwuid(os.getuid()).pw_dir)
    return [Path(each) for each in dict.fromkeys(map(os.path.expanduser, found)) if real(each) != Path(os.sep)]


def hide_what_is_private(view: View, env: dict[str, str]) -> None:
    runtime = filter(None, [os.environ.get("XDG_RUNTIME_DIR"), tempfile.gettempdir()])
    tops = (each for each in Path(os.sep).iterdir() if not OF_THE_SYSTEM.fullmatch(each.name))
    others = (*filter(os.path.isdir, tops), *homes(env), settings.DATA_DIR, WORKTREE_ROOT.get())
    for path in (*SHARED, *runtime, *map(str, others)):
        view.hide(path)


def can_be_shown(path: Path, env: dict[str, str]) -> bool:
    """Return whether to offer a person this path: never a home, ssh's keys, our data or another task's files."""
    closed = [real(each) for each in (*(home / ".ssh" for home in homes(env)), settings.DATA_DIR, WORKTREE_ROOT.get())]
    return len(path.parts) > 2 and not any(path.is_relative_to(each) or each.is_relative_to(path) for each in closed)


def hide_secrets(view: View, env: dict[str, str]) -> None:
    """Hide ssh's keys and Agentic's secrets. Call it last, so that it holds inside whatever was shown."""
    for path in (*(home / ".ssh" for home in homes(env)), *(settings.DATA_DIR / name for name in SECRETS)):
        if view.mode_at(real(path)) != Mode.EMPTY:
            view.hide(real(path))


def hide_sockets(view: View, chosen: list[Path]) -> None:
    """Hide the Unix sockets that the user did not choose, since a read-only mount does not stop a connection."""
    with contextlib.suppress(OSError):
        lines = os.fsdecode(Path("/proc/net/unix").read_bytes()).splitlines()
        for path in map(real, filter(os.path.isabs, {line.split(None, 7)[-1] for line in lines})):
            if view.mode_at(path) == Mode.READ and not any(map(path.is_relative_to, chosen)):
                view.hide(path)


def show_agentic(view: View) -> None:
    """Show Agentic's Python and packages, and not the checkout that they may be in."""
    for path in (sys.prefix, sys.base_prefix, sys.executable, *(f"{OWN_CODE}/{name}" for name in OWN_PACKAGES)):
        view.show(path)


def show_chosen(view: View, allowances: list[Allowance]) -> list[Path]:
    for kind, mode in ((WRITE, Mode.WRITE), (READ, Mode.READ)):
        for path in paths_of(allowances, kind):
            view.show(path, mode)
    return [real(path) for kind in (WRITE, READ) for path in paths_of(allowances, kind)]


def show_tools(view: View, env: dict[str, str]) -> None:
    named = [env.get(name, "") for name in CERTIFICATES]
    for path in (*SYSTEM, *filter(os.path.isabs, named), *(f"{home}/{name}" for home in homes(env) for name in TOOLS)):
        view.show(path)
    for folder in filter(os.path.isabs, dict.fromkeys(env.get("PATH", "").split(os.pathsep))):
        show_installation(view, Path(folder))


def keep_path(view: View, env: dict[str, str], scratch: Path) -> None:
    """Give login shells, which Codex uses, a profile that restores the PATH after /etc/profile has reset it."""
    for profile in (real(home) / ".profile" for home in homes(env)):
        if "PATH" in env and view.mode_at(profile) == Mode.EMPTY:
            (scratch / "profile").write_bytes(os.fsencode(f"export PATH={shlex.quote(env['PATH'])}\n"))
            view.put(profile, Mode.READ, scratch / "profile")


def show_program(view: View, arguments: list[str]) -> None:
    """Show the program, with the files that its arguments name, such as a script."""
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
    """Show a folder of programs with its libraries, but not all above `bin`: ~/.cargo holds logins too."""
    view.show(next((each for each in reversed(folder.parents) if each.name == "node_modules"), folder))
    for name in BESIDE_BIN if folder.name == "bin" else ():
        view.show(folder.parent / name)


def use_own_name_server(view: View, scratch: Path) -> None:
    """Point the sandbox at the proxy's name server. Of /etc/hosts, only this machine's own names stay."""
    hosts = Path("/etc/hosts").read_text(errors="replace").splitlines() if os.path.exists("/etc/hosts") else []
    own = [line for line in hosts if line.split() and is_local(line.split()[0])]
    for name, lines in (("resolv.conf", [f"nameserver {NAME_SERVER[0]}"]), ("hosts", own)):
        (scratch / name).write_text("\n".join([*lines, ""]))
        if (place := real(f"/etc/{name}")).exists():
            view.put(place, Mode.READ, scratch / name)


VARIABLES = {
    "XDG_CONFIG_HOME": ".config",
    "XDG_DATA_HOME": ".local/share",
    "XDG_STATE_HOME": ".local/state",
    "XDG_CACHE_HOME": ".cache",
    "CLAUDE_CONFIG_DIR": ".claude",
    "CODEX_HOME": ".codex",
    "PI_CODING_AGENT_DIR": ".pi/agent",
    "GEMINI_CLI_HOME": "",
    "CARGO_HOME": ".cargo",
}


def places_in(env: dict[str, str]) -> dict[str, str]:
    """Return the folder that each of these variables stands for, whether or not `env` sets it."""
    home = env.get("HOME") or os.path.expanduser("~")
    return {name: env.get(name) or os.path.join(home, usual) for name, usual in VARIABLES.items()} | {"HOME": home}
