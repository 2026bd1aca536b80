"""pip has no index here, and npm's only registry is the one below."""

import hashlib
import io
import json
import os
import shutil
import subprocess
import sys
import sysconfig
import tarfile
import threading
import venv
from http.server import BaseHTTPRequestHandler, HTTPServer
from pathlib import Path
from urllib.parse import unquote

import pip
import pytest
from django.conf import settings

from agentic_site.client.cli import main
from agentic_site.server.updates import installers, services
from agentic_site.server.updates.installation import Installation
from agentic_site.server.updates.sources import source_of
from agents.harnesses.models import Harness
from agents.harnesses.npm import Package
from agents.processes.models import Process
from tasks.lib.errors import Refused
from tests.factories import RunFactory
from tests.support.programs import require_program
from tests.support.repositories import commit, git, make_repository, write
from tests.support.server import Server, eventually, is_running

GEMINI = "@google/gemini-cli"
# A build backend that needs nothing, so that the stand-in installs at once.
BACKEND = """
import pathlib, tomllib, zipfile

def build_wheel(folder, config_settings=None, metadata_directory=None, editable=False):
    project = tomllib.loads(pathlib.Path("pyproject.toml").read_text())["project"]
    info, name = f"agentic-{project['version']}.dist-info", f"agentic-{project['version']}-py3-none-any.whl"
    code = {str(each): each.read_text() for each in pathlib.Path("agentic_site").glob("*.py")}
    files = {"agentic.pth": str(pathlib.Path.cwd())} if editable else code
    needs = [*project["dependencies"], "redis; extra == 'redis'", "pystray; extra == 'tray'"]
    head = ["Metadata-Version: 2.1", "Name: agentic", f"Version: {project['version']}"]
    head += ["Provides-Extra: redis", "Provides-Extra: tray", *(f"Requires-Dist: {each}" for each in needs)]
    files[f"{info}/METADATA"] = "\\n".join(head) + "\\n"
    files[f"{info}/WHEEL"] = "Wheel-Version: 1.0\\nRoot-Is-Purelib: true\\nTag: py3-none-any\\n"
    files[f"{info}/RECORD"] = "".join(f"{each},,\\n" for each in [*files, f"{info}/RECORD"])
    with zipfile.ZipFile(pathlib.Path(folder, name), "w") as wheel:
        for each, text in files.items():
            wheel.writestr(each, text)
    return name

def build_editable(folder, config_settings=None, metadata_directory=None):
    return build_wheel(folder, editable=True)
"""
PROJECT = """
project = {{ name = "agentic", version = "{}", dependencies = {} }}
build-system = {{ requires = [], build-backend = "backend", backend-path = ["."] }}
tool.hatch.build.targets.wheel.packages = ["agentic_site"]
"""


def release(word, version="0.1.0", needs=()):
    return {"agentic_site/__init__.py": f"print({word!r})", "pyproject.toml": PROJECT.format(version, list(needs))}


class StandIn:
    """A tiny package of our name in an environment of its own, recorded as pip records it."""

    def __init__(self, folder):
        self.folder, self.prefix, self.clone = folder, folder / "env", folder / "Zoë's clone"
        self.origin = make_repository(folder / "origin")
        commit(self.origin, release("old") | {"backend.py": BACKEND, ".gitignore": "__pycache__\n.env\n"})
        git(folder, "clone", self.origin, self.clone)
        venv.create(self.prefix, symlinks=True)
        (self.site,) = self.prefix.glob("lib/*/site-packages")
        (self.site / "pip").symlink_to(Path(pip.__file__).parent)
        write(self.site, {"redis-5.dist-info/METADATA": "Metadata-Version: 2.1\nName: redis\nVersion: 5\n"})

    def build(self, editable=False):
        code = f"import backend; print(backend.build_wheel({str(self.folder)!r}, editable={editable}))"
        return self.folder / subprocess.check_output([sys.executable, "-c", code], cwd=self.clone, text=True).strip()

    def installed_from(self, kind, **vcs):
        wheel = self.build(editable=kind == "checkout")
        shutil.unpack_archive(wheel, self.site, "zip")
        vcs |= {"vcs": "git", "commit_id": git(self.origin, "rev-parse", "HEAD")}
        origin = {
            "checkout": {"url": self.clone.as_uri(), "dir_info": {"editable": True}},
            "folder": {"url": self.clone.as_uri(), "dir_info": {}},
            "git": {"url": self.origin.as_uri(), "vcs_info": vcs},
            "wheel": {"url": wheel.as_uri(), "archive_info": {}},
            "index": {},
        }[kind]
        write(
            info := self.site / "agentic-0.1.0.dist-info", {"direct_url.json": json.dumps(origin), "INSTALLER": "pip"}
        )
        with (info / "RECORD").open("a") as record:
            record.write(f"{info.name}/direct_url.json,,\n{info.name}/INSTALLER,,\n")
        return self

    @property
    def source(self):
        return source_of(Installation.at(self.prefix))

    def update(self, try_out=lambda: None):
        installers.install(self.source, self.source.look(), self.folder, try_out)

    def says(self):
        return subprocess.check_output([self.prefix / "bin/python", "-IBc", "import agentic_site"], text=True).strip()


@pytest.fixture
def app(tmp_path, monkeypatch):
    for name, value in {"PIP_NO_INDEX": "1", "PIP_CONFIG_FILE": os.devnull, "PIP_NO_CACHE_DIR": "1"}.items():
        monkeypatch.setenv(name, value)
    return StandIn(tmp_path)


@pytest.mark.parametrize(
    "kind", ["checkout", *(pytest.param(each, marks=pytest.mark.slow) for each in ("folder", "git", "wheel"))]
)
def test_new_code_of_the_same_version_is_installed_from_each_source(app, kind):
    assert app.installed_from(kind).source.look().newest == ""
    commit(app.origin, release("new"), "Say something new")
    if kind == "wheel":
        git(app.clone, "pull")
        app.build()

    (change,) = app.source.look().changes
    assert change.endswith("1 file differs." if kind == "wheel" else " Say something new")
    assert app.says() == "old"
    app.update()

    assert (app.says(), app.source.kind, app.source.look().newest) == ("new", kind, "")
    assert not list(app.folder.glob(".draft-*"))


@pytest.mark.parametrize("is_pip_s_fault", [True, pytest.param(False, marks=pytest.mark.slow)])
def test_a_failed_upgrade_names_its_cause_and_puts_all_back(app, is_pip_s_fault):
    before = git(app.installed_from("folder").clone, "rev-parse", "HEAD")
    commit(app.origin, release("new", "0.2.0", ["not-there"] * is_pip_s_fault))

    def try_out():
        raise Refused(f"It says {app.says()}")

    with pytest.raises(Refused, match="not-there" if is_pip_s_fault else "It says new"):
        app.update(try_out)

    assert (app.says(), app.source.installed, git(app.clone, "rev-parse", "HEAD")) == ("old", "0.1.0", before)
    assert not list(app.folder.glob(".draft-*"))


def test_work_in_a_checkout_is_never_touched(app):
    commit(app.installed_from("checkout").origin, {".gitignore": "", ".env": "theirs"})
    write(app.clone, {".env": "mine", "README.md": "Half written"})
    assert "uncommitted changes" in app.source.look().obstacle

    git(app.clone, "restore", "README.md")
    with pytest.raises(Refused, match="would be overwritten"):
        app.update()
    assert (app.clone / ".env").read_text() == "mine"

    commit(app.clone, {})
    assert "has commits that origin/main lacks" in app.source.look().obstacle
    git(app.clone, "switch", "--create", "mine")
    with pytest.raises(Refused, match="not on a git branch that follows"):
        app.source.look()


def test_a_plain_folder_is_compared_with_what_is_installed(app):
    shutil.rmtree(app.installed_from("folder").clone / ".git")
    write(app.clone, {"agentic_site/.DS_Store": "", "agentic_site/__pycache__/a.pyc": ""})
    assert app.source.look().newest == ""

    write(app.clone, release("new", needs=["more"]) | {"agentic_site/added.py": ""})
    assert app.source.look().changes == ["2 files differ.", "Its dependencies have changed."]
    write(app.clone, release("older", "0.0.9"))
    assert app.source.look().newest == ""
    shutil.rmtree(app.clone)
    with pytest.raises(Refused, match="no longer holds Agentic"):
        app.source.look()


def test_the_highest_wheel_beside_the_installed_one_is_taken_with_the_same_extras(app):
    app.installed_from("wheel")
    for version in ("0.10.0", "0.9.0", "1.0.0rc1"):
        write(app.clone, release("new", version))
        app.build()

    commands = installers.commands_for(app.source, app.source.look())

    wheel = app.folder / "agentic-0.10.0-py3-none-any.whl"
    assert {command[-1] for command in commands} == {f"agentic[redis] @ {wheel.as_uri()}"}


@pytest.mark.parametrize(("kind", "cause"), [("git", "pinned to v1"), ("index", "not installed from a folder")])
def test_a_source_that_cannot_move_says_so(app, kind, cause):
    git(app.origin, "tag", "v1")

    with pytest.raises(Refused, match=cause):
        app.installed_from(kind, requested_revision="v1").source.look()


@pytest.mark.parametrize(
    ("record", "kept"),
    [
        (
            {"pipx_metadata.json": '{"main_package": {"package": "agentic", "suffix": "-2", "pip_args": ["--pre"]}}'},
            {"--force", "--suffix=-2", "--pip-args=--pre"},
        ),
        (
            {"uv-receipt.toml": 'tool.requirements = [{name = "agentic"}, {name = "six", specifier = ">1"}]'},
            {"tool", "--with=six[]>1"},
        ),
    ],
)
def test_pipx_and_uv_are_given_the_source_and_their_earlier_options(app, monkeypatch, record, kept):
    commit(app.installed_from("git", requested_revision="main").origin, {})
    write(app.prefix, record)
    monkeypatch.setattr(shutil, "which", lambda name: f"/bin/{name}")

    (command,) = installers.commands_for(app.source, app.source.look())

    assert kept < set(command)
    assert command[-1].replace("//localhost", "//") == f"agentic[redis] @ git+{app.origin.as_uri()}@main"


@pytest.mark.parametrize("env", [{"AGENTIC_ACTOR": "agent"}, {"AGENTIC_TOKEN": "run-1-1:signed"}])
@pytest.mark.parametrize("words", [[], ["gemini"]])
def test_an_agent_may_update_nothing(monkeypatch, capsys, env, words):
    for name, value in (env | {"AGENTIC_API_URL": "no server"}).items():
        monkeypatch.setenv(name, value)

    assert main(["update", *words]) == 1
    assert "Only a person" in capsys.readouterr().err


def manifest(version):
    return {"name": GEMINI, "version": version, "bin": {"gemini": "cli.js"}}


def package_files(version):
    return {"package.json": json.dumps(manifest(version)), "cli.js": f"#!/bin/sh\necho {version}\n"}


class Registry(BaseHTTPRequestHandler):
    """It has Gemini 1.10.0."""

    def do_GET(self):
        self.server.asked.append(path := unquote(self.path))
        dist = {"tarball": f"{self.server.url}/new.tgz", "shasum": hashlib.sha1(self.server.tarball).hexdigest()}
        versions = {"1.10.0": manifest("1.10.0") | {"dist": dist}}
        about = json.dumps({"name": GEMINI, "dist-tags": {"latest": "1.10.0"}, "versions": versions}).encode()
        body = {"/new.tgz": self.server.tarball, f"/{GEMINI}": about}.get(path)
        self.send_response(200 if body else 404)
        self.end_headers()
        self.wfile.write(body or b"{}")

    def log_message(self, *arguments):
        pass


@pytest.fixture
def registry(tmp_path, monkeypatch):
    """Gemini 1.9.0 is in `prefix`, which is not npm's default one."""
    with tarfile.open(fileobj=(packed := io.BytesIO()), mode="w:gz") as archive:
        write(tmp_path / "package", package_files("1.10.0"))
        archive.add(tmp_path / "package", "package")
    server = HTTPServer(("127.0.0.1", 0), Registry)
    server.url, server.asked, server.tarball = f"http://127.0.0.1:{server.server_port}", [], packed.getvalue()
    server.prefix = tmp_path / "my prefix"
    place(server.prefix, GEMINI, "gemini", "1.9.0")
    for name in ("npm", "node", "git", "sh"):
        (server.prefix / "bin" / name).symlink_to(require_program(name))
    server.env = {"PATH": str(server.prefix / "bin"), "npm_config_registry": server.url, "NO_PROXY": "127.0.0.1"}
    for name in [each for each in os.environ if each.lower().startswith("npm_")]:
        monkeypatch.delenv(name)
    for name, value in (server.env | {"HOME": str(tmp_path)}).items():
        monkeypatch.setenv(name, value)
    threading.Thread(target=server.serve_forever, args=[0.05]).start()
    yield server
    server.shutdown()
    server.server_close()
    (settings.DATA_DIR / services.LAST_CHECK).unlink(missing_ok=True)


def place(prefix, name, program, version, modules="lib/node_modules"):
    write(folder := prefix / modules / name, package_files(version))
    (folder / "cli.js").chmod(0o755)
    (prefix / "bin").mkdir(exist_ok=True)
    (link := prefix / "bin" / program).symlink_to(os.path.relpath(folder / "cli.js", link.parent))
    return str(link)


def test_the_page_asks_nobody_until_check_now(owner, api, app, registry, monkeypatch):
    commit(app.installed_from("checkout").origin, {}, "<script>alert(1)</script>")
    monkeypatch.setattr(Installation, "running", lambda: Installation.at(app.prefix))
    place(registry.prefix, "@agentclientprotocol/codex-acp", "codex-acp", "2.0.0")

    assert "1.9.0" in owner.get("/settings/updates").text
    assert api.get("/updates").json()["app"]["status"] == "unchecked"
    assert (registry.asked, (app.clone / ".git/FETCH_HEAD").exists()) == ([], False)

    owner.post("/updates/check")

    page = owner.get("/settings/updates").text
    assert all(each in page for each in ("1.10.0 is newer", "&lt;script&gt;alert", "404 Not Found", "/harness/gemini"))
    assert "/harness/codex" not in page
    git(app.clone, "pull")
    assert api.get("/updates").json()["app"]["status"] == "unchecked"


def test_an_agent_is_updated_in_its_prefix_once_no_run_uses_it(api, registry):
    twin = Harness.objects.create(id="twin", name="Twin", command=str(registry.prefix / "bin/gemini"))
    run = RunFactory(session__harness_id=twin.pk)
    assert f"Run {run.pk} uses" in api.post("/updates/harnesses/gemini").json()["detail"]
    run.delete()

    process = Process.objects.get(pk=api.post("/updates/harnesses/gemini").json()["id"])
    assert [each["process_id"] for each in api.get("/updates").json()["harnesses"]] == [process.pk, None]
    subprocess.run(process.arguments, cwd=process.cwd, check=True)

    assert subprocess.check_output(["gemini"], text=True) == "1.10.0\n"
    assert api.post("/updates/harnesses/gemini").status_code == 204


def test_an_agent_that_npm_did_not_install_is_left_alone(api, registry, tmp_path):
    write(tmp_path, {"gemini": "#!/bin/sh\n"})
    (tmp_path / "gemini").chmod(0o755)
    causes = {
        str(tmp_path / "gemini"): "not installed by npm",
        place(tmp_path / "Cellar/gemini-cli/1/libexec", GEMINI, "gemini", "1.0.0"): "not installed by npm",
        place(tmp_path / ".bun", GEMINI, "gemini", "1.0.0", "install/global/node_modules"): "not installed by npm",
        "sh": "does not know where it comes from",
        "missing": "was not found",
    }

    for command, cause in causes.items():
        Harness.objects.filter(pk="gemini").update(command=command)
        assert cause in api.post("/updates/harnesses/gemini").json()["detail"]
    assert registry.asked == []


@pytest.mark.parametrize(
    ("installed", "is_behind"), [("1.9.0", True), ("1.10.0-rc.1", True), ("1.10.0", False), ("1.11.0-next.2", False)]
)
def test_only_a_higher_version_is_newer(installed, is_behind):
    assert Package(GEMINI, Path(), installed).is_behind("1.10.0") == is_behind


@pytest.mark.slow
def test_a_real_installation_is_upgraded_under_a_run(tmp_path, registry, monkeypatch):
    monkeypatch.undo()
    origin, clone, prefix = make_repository(tmp_path / "origin"), tmp_path / "clone", tmp_path / "env"
    names = git(settings.ROOT, "ls-files", "-z", "--cached", "--others", "--exclude-standard").strip("\0").split("\0")
    for name in [each for each in names if not each.startswith(("tests/", "docs/"))]:
        (origin / name).parent.mkdir(parents=True, exist_ok=True)
        shutil.copy(settings.ROOT / name, origin / name)
    commit(origin, {})
    git(tmp_path, "clone", origin, clone)
    venv.create(prefix, symlinks=True)
    write(next(prefix.glob("lib/*/site-packages")), {"dependencies.pth": sysconfig.get_path("purelib")})
    # pip reads 0 as “build with what is installed”.
    env = registry.env | {"PIP_NO_INDEX": "1", "PIP_NO_BUILD_ISOLATION": "0"}
    env["PATH"] += f":{os.defpath}"
    subprocess.run([prefix / "bin/python", "-m", "pip", "install", "--no-deps", "-e", clone], env=env, check=True)
    with Server(tmp_path, env, str(prefix / "bin/agentic"), postgres=False) as server:
        try:
            server.start().add_scripted_agent(id="scripted", is_default=True)
            assert server.json("update", "gemini")["status"] == "succeeded"
            run = server.prompt(server.new_task(), ["wait_for", str(tmp_path / "end")], ["say", "Done"])
            eventually(lambda: server.run(run)["status"] == "running")
            urls = (origin / "agentic_site/urls.py").read_text()
            commit(origin, {"agentic_site/urls.py": "import not_there"})

            report = server.json("update", "--check")
            assert (report["app"]["status"], report["harnesses"][0]["packages"][0]["installed"]) == ("behind", "1.10.0")
            (server.data / "backups").write_text("In the way")
            assert "Nothing was changed" in server.cli("update").stderr
            assert is_running(server.process.pid)
            (server.data / "backups").unlink()

            failed = server.cli("update")
            assert (failed.returncode, "not_there" in failed.stderr, "undone" in failed.stderr) == (1, True, True)
            assert server.get("/updates")["app"]["installed"] == report["app"]["installed"]

            project = (origin / "pyproject.toml").read_text().replace('\nversion = "', '\nversion = "1!')
            commit(origin, {"agentic_site/urls.py": urls, "pyproject.toml": project})
            updated = server.json("update")["app"]
            assert (updated["status"], os.path.isfile(updated["backup"])) == ("updated", True)
            assert server.get("/openapi.json")["info"]["version"].startswith("1!")
            (tmp_path / "end").touch()
            assert [server.ended(run)[each] for each in ("status", "error")] == ["succeeded", ""]
        finally:
            server.cli("stop")
