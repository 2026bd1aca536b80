"""Commands for Python projects, with uv, Poetry or pip."""

import configparser
import contextlib
import re
import shlex
from collections.abc import Iterable, Iterator

from agents.toolchains.base import LINT, SETUP, TESTS, TYPES, Command
from agents.toolchains.files import ProjectFiles, table_at

PYPROJECT = "pyproject.toml"
# The names of the groups, extras and requirements files that hold what the checks need.
FOR_CHECKS = re.compile(r"dev(elop(ment)?)?|test(s|ing)?|lint(ing|ers?)?|typ(es|ing|e-?check(ing)?)|mypy|qa|checks?")
REQUIREMENTS = re.compile(r"(?:([\w-]+)[-_]|tests?/)?requirements(?:[-_./]([\w-]+))?\.txt")
NAME = re.compile(r"\s*([A-Za-z][\w.-]*)")
TEST_FILE = re.compile(r"(^|/)(test[^/]*|[^/]*_test)\.py$")
NOT_PACKAGES = frozenset({"test", "tests", "docs", "examples", "scripts", "benchmarks"})
VENV_PYTHON = ".venv/bin/python"


def uses_uv(files: ProjectFiles) -> str:
    return files.first("uv.lock") if PYPROJECT in files else ""


def uses_poetry(files: ProjectFiles) -> str:
    return files.first("poetry.lock") or (PYPROJECT if table_at(files.parsed(PYPROJECT), "tool", "poetry") else "")


def uses_pip(files: ProjectFiles) -> str:
    project = files.parsed(PYPROJECT)
    if table_at(project, "tool", "poetry") and not table_at(project, "project"):
        return ""
    described = _package_file(files) or (PYPROJECT if table_at(project, "dependency-groups") else "")
    return described or next(iter(_requirements_files(files)), "")


def has_workspace(files: ProjectFiles) -> bool:
    return "workspace" in table_at(files.parsed(PYPROJECT), "tool", "uv")


def django_folders(files: ProjectFiles) -> list[str]:
    """Return the sub-folder with `manage.py`, in a project that keeps its requirements above that."""
    found = [name.partition("/")[0] for name in files.names if name.partition("/")[2] == "manage.py"]
    return found if len(found) == 1 and found[0] not in NOT_PACKAGES and not _package_file(files) else []


def uv_commands(files: ProjectFiles) -> Iterator[Command]:
    project = files.parsed(PYPROJECT)
    uv, groups = table_at(project, "tool", "uv"), table_at(project, "dependency-groups")
    usual = list(groups) if uv.get("default-groups") == "all" else _strings(uv.get("default-groups", ["dev"]))
    more, extras = [name for name in _for_checks(groups) if name not in usual], _extras(project)
    words = ["uv", "sync", "--frozen", *["--all-packages"] * ("workspace" in uv)]
    words += [*_options("--group", more), *_options("--extra", list(extras))]
    yield Command(SETUP, shlex.join(words), "uv.lock")
    listed = [*(_group(groups, name) for name in (*usual, *more)), *extras.values(), uv.get("dev-dependencies")]
    members = [files.text(name) for name in files.names if name.endswith(f"/{PYPROJECT}") and "workspace" in uv]
    tools = _tools(PYPROJECT, *listed, table_at(project, "project").get("dependencies"))
    tools |= _tools(PYPROJECT, *(re.findall(r"""["']([^"'\n]+)""", text) for text in members[:50]))
    # Without --no-sync, uv may rewrite the lockfile, and a check that changes a file does not pass.
    runner = "uv run --no-sync"
    if not _pytest_in(tools) and (configured := _pytest_configuration(files)):
        yield Command(TESTS, f"{runner} --with pytest python -m pytest", configured)
    yield from _checks(files, tools, runner)


def poetry_commands(files: ProjectFiles) -> Iterator[Command]:
    project = files.parsed(PYPROJECT)
    poetry, standard = table_at(project, "tool", "poetry"), table_at(project, "dependency-groups")
    optional = [name for name in table_at(poetry, "group") if table_at(poetry, "group", name).get("optional")]
    left_out = set(optional) - set(wanted := _for_checks(optional))
    extras = _extras(project) | {name: [] for name in _for_checks(table_at(poetry, "extras"))}
    words = ["poetry", "install", "--no-interaction", *_options("--with", wanted), *_options("--extras", list(extras))]
    yield Command(SETUP, shlex.join(words), uses_poetry(files))
    groups = [name for name in {*table_at(poetry, "group"), *standard} if name not in left_out]
    listed = [[*table_at(poetry, "group", name, "dependencies"), *_group(standard, name)] for name in groups]
    listed += [list(table_at(poetry, key)) for key in ("dependencies", "dev-dependencies")]
    tools = _tools(PYPROJECT, *listed, *extras.values(), table_at(project, "project").get("dependencies"))
    yield from _checks(files, tools, "poetry run")


def pip_commands(files: ProjectFiles) -> Iterator[Command]:
    project, package = files.parsed(PYPROJECT), _package_file(files)
    groups, extras = table_at(project, "dependency-groups"), _extras(project) | _setuptools_extras(files)
    # Spelled out only where pip cannot read them from the file.
    from_tox = [each for each in _ini_lines(files, "tox.ini", "testenv", "deps") if not re.search(r"[:{]|^-", each)]
    tools = _tools(PYPROJECT, *(_group(groups, name) for name in _for_checks(groups))) | _tools(
        package, *extras.values()
    )
    words = ["-e", f".[{','.join(extras)}]" if extras else "."] if package else []
    for name in _requirements_files(files):
        words += ["-r", name]
        tools = _tools(name, files.text(name).splitlines()) | tools
    words += _options("--group", _for_checks(groups))
    if not _pytest_in(tools) and from_tox:
        words += from_tox
        tools = _tools("tox.ini", from_tox) | tools
    if not _pytest_in(tools) and (configured := _pytest_configuration(files)):
        words.append("pytest")
        tools["pytest"] = configured
    lines = ["python3 -m venv .venv"]
    if "--group" in words:
        lines.append(f"{VENV_PYTHON} -m pip install --quiet 'pip>=25.1'")
    lines += [f"{VENV_PYTHON} -m pip install {shlex.join(words)}"] * bool(words)
    yield Command(SETUP, "\n".join(lines), uses_pip(files))
    yield from _checks(files, tools, "")


def _checks(files: ProjectFiles, tools: dict[str, str], runner: str) -> Iterator[Command]:
    """Yield the tests, lint and type checks. `tools` has each installed package, with the file that asks for it."""
    python = f"{runner} python" if runner else VENV_PYTHON
    start = runner or f"{VENV_PYTHON} -m"
    tests = sorted(name for name in files.names if TEST_FILE.search(name))
    if source := _pytest_in(tools):
        yield Command(TESTS, f"{start} pytest", source)
        if runner:  # This form also finds a package that is not installed, in the folder itself.
            yield Command(TESTS, f"{python} -m pytest", source)
    if tests and (django := files.first("manage.py", "runtests.py", "tests/runtests.py")):
        yield Command(TESTS, f"{python} {django}{' test' * (django == 'manage.py')}", django)
    elif tests and (folders := django_folders(files)):
        inside = f"cd {shlex.quote(folders[0])} && {'' if runner else '../'}{python}"
        yield Command(TESTS, f"{inside} manage.py test", f"{folders[0]}/manage.py")
    elif tests and not source and not _pytest_configuration(files):  # unittest would pass over those tests.
        top = tests[0].partition("/")[0]
        where = f" --start-directory {top}" if top in ("test", "tests") and f"{top}/__init__.py" not in files else ""
        yield Command(TESTS, f"{python} -m unittest discover{where}", tests[0])
    if "ruff" in tools:
        yield Command(LINT, f"{start} ruff check --no-fix .", tools["ruff"])
    if "flake8" in tools:
        yield Command(LINT, f"{start} flake8 --extend-exclude .venv", tools["flake8"])
    if "mypy" in tools:
        yield Command(TYPES, f"{start} mypy {_mypy_targets(files)}".strip(), tools["mypy"])
    if "pyright" in tools:
        yield Command(TYPES, f"{start} pyright", tools["pyright"])


def _pytest_in(tools: dict[str, str]) -> str:
    """Return the file that asks for pytest, or for a plugin that brings it."""
    return next((source for name, source in tools.items() if name.partition("-")[0] == "pytest"), "")


def _mypy_targets(files: ProjectFiles) -> str:
    keys = ("files", "packages", "modules")
    in_ini = any(
        _ini_lines(files, name, "mypy", key) for name in ("mypy.ini", ".mypy.ini", "setup.cfg") for key in keys
    )
    if in_ini or table_at(files.parsed(PYPROJECT), "tool", "mypy").keys() & keys:
        return ""
    if any(name.startswith("src/") and name.endswith(".py") for name in files.names):
        return "src"
    packages = {name.partition("/")[0] for name in files.names if name.partition("/")[2] == "__init__.py"}
    return shlex.join(sorted(packages - NOT_PACKAGES)) or "."


def _package_file(files: ProjectFiles) -> str:
    """Return the file that makes the project installable."""
    project = files.parsed(PYPROJECT)
    is_package = table_at(project, "project") or table_at(project, "build-system")
    is_app = table_at(project, "tool", "uv").get("package") is False
    return PYPROJECT if is_package and not is_app else files.first("setup.py")


def _requirements_files(files: ProjectFiles) -> list[str]:
    def is_wanted(name: str) -> bool:
        match = REQUIREMENTS.fullmatch(name)
        label = match and (match[1] or match[2] or "base")
        return bool(label and (label in ("base", "common", "local") or FOR_CHECKS.fullmatch(label)))

    return sorted(filter(is_wanted, files.names), key=lambda name: (name != "requirements.txt", name))


def _pytest_configuration(files: ProjectFiles) -> str:
    """Return the file which shows that the tests are for pytest, in a project that does not list it."""
    mentions = [name for name in (PYPROJECT, "setup.cfg", "tox.ini") if "pytest" in files.text(name)]
    tests = sorted(name for name in files.names if TEST_FILE.search(name))[:5]
    plain = (name for name in tests if re.search(r"^(def test_|import pytest)", files.text(name), re.MULTILINE))
    return files.first("pytest.ini", "conftest.py", "tests/conftest.py", *mentions) or next(plain, "")


def _extras(project: object) -> dict[str, list[str]]:
    extras = table_at(project, "project", "optional-dependencies")
    return {name: _strings(extras[name]) for name in _for_checks(extras)}


def _setuptools_extras(files: ProjectFiles) -> dict[str, list[str]]:
    """Read the extras of `setup.py` and `setup.cfg`. The first is a program, so only literal lists count."""
    script = files.text("setup.py").partition("extras_require")[2]
    found = {
        name: re.findall(r"""["']([^"']+)""", rest)
        for name, rest in re.findall(r"""["'](\w+)["']\s*:\s*([^]]*)""", script)
    }
    for name in ("dev", "test", "tests", "testing"):
        if lines := _ini_lines(files, "setup.cfg", "options.extras_require", name):
            found[name] = lines
    return {name: found[name] for name in _for_checks(found)}


def _group(groups: dict[str, object], name: str, above: tuple[str, ...] = ()) -> list[str]:
    """Return a dependency group's requirements, with those of the groups that it includes."""
    entries = groups.get(name) if name not in above else None
    tables = [each for each in entries if isinstance(each, dict)] if isinstance(entries, list) else []
    included = (_group(groups, str(each.get("include-group")), (*above, name)) for each in tables)
    return [*_strings(entries), *(requirement for each in included for requirement in each)]


def _ini_lines(files: ProjectFiles, name: str, section: str, key: str) -> list[str]:
    parser = configparser.RawConfigParser(strict=False, inline_comment_prefixes=("#",))
    with contextlib.suppress(configparser.Error):
        parser.read_string(files.text(name))
    return [line.strip() for line in parser.get(section, key, fallback="").splitlines() if line.strip()]


def _tools(source: str, *lists: object) -> dict[str, str]:
    matches = (NAME.match(requirement) for each in lists for requirement in _strings(each))
    return {match[1].lower(): source for match in matches if match}


def _for_checks(names: Iterable[str]) -> list[str]:
    return [name for name in names if FOR_CHECKS.fullmatch(name)]


def _options(flag: str, values: list[str]) -> list[str]:
    return [word for value in values for word in (flag, value)]


def _strings(value: object) -> list[str]:
    return [each for each in value if isinstance(each, str)] if isinstance(value, list) else []
