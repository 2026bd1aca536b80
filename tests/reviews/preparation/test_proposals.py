"""What a repository's files suggest."""

import json
import os

import pytest

from tests.support.repositories import commit, write

UV = """[project]
name = "shop"
optional-dependencies = {test = ["pytest>=8"], docs = ["sphinx"]}
[dependency-groups]
dev = ["ruff", {include-group = "base"}]
base = ["mypy", {include-group = "dev"}]
lint = []
docs = []
"""
POETRY = """[tool.poetry.group.test]
optional = true
dependencies = {pytest = "*"}
[tool.poetry.group.docs]
optional = true
dependencies = {flake8 = "*"}
"""


def package(**scripts):
    return json.dumps({"scripts": scripts})


@pytest.fixture
def programs(tmp_path, monkeypatch):
    """Every package manager seems installed. None is run."""
    names = ("uv", "poetry", "python3", "npm", "pnpm", "yarn", "bun", "cargo", "go", "make")
    write(folder := tmp_path / "bin", dict.fromkeys(names, "#!/bin/sh\nexit 1\n"))
    for each in folder.iterdir():
        each.chmod(0o755)
    (folder / "git").symlink_to(next(each for path in os.get_exec_path() if os.path.exists(each := f"{path}/git")))
    monkeypatch.setenv("PATH", str(folder))
    monkeypatch.setenv("HOME", str(tmp_path))
    return folder


@pytest.fixture
def offer(api, checkout, repository, programs):
    def offer(files):
        commit(checkout, files)
        return api.get(f"/repositories/{repository['id']}/proposals").json()

    return offer


def listed(offer):
    return [(each["value"], each["source"]) for each in offer["proposals"]]


@pytest.mark.parametrize(
    ("files", "expected"),
    [
        (
            {"pyproject.toml": UV, "uv.lock": "", "src/shop/__init__.py": ""},
            [
                ("uv sync --frozen --group lint --extra test", "uv.lock"),
                ("uv run --no-sync pytest", "pyproject.toml"),
                ("uv run --no-sync ruff check --no-fix .", "pyproject.toml"),
                ("uv run --no-sync mypy src", "pyproject.toml"),
            ],
        ),
        (
            {"pyproject.toml": POETRY, "poetry.lock": ""},
            [("poetry install --no-interaction --with test", "poetry.lock"), ("poetry run pytest", "pyproject.toml")],
        ),
        (
            {"requirements.txt": "Django\r\n", "requirements-docs.txt": "", "manage.py": "", "shop/tests.py": ""},
            [
                ("python3 -m venv .venv\n.venv/bin/python -m pip install -r requirements.txt", "requirements.txt"),
                (".venv/bin/python manage.py test", "manage.py"),
                ("python3 manage.py runserver $PORT", "manage.py"),
            ],
        ),
        (
            {
                "setup.py": "setup(extras_require={'dev': ['flake8']})",
                "tox.ini": "[testenv]\ndeps =\n  pytest\n  py2: x",
            },
            [
                ("python3 -m venv .venv\n.venv/bin/python -m pip install -e '.[dev]' pytest", "setup.py"),
                (".venv/bin/python -m pytest", "tox.ini"),
                (".venv/bin/python -m flake8 --extend-exclude .venv", "setup.py"),
            ],
        ),
        (
            {
                "package.json": "\ufeff" + package(test="jest", lint="eslint --fix src", dev="vite"),
                "package-lock.json": "",
            },
            [
                ("npm ci", "package-lock.json"),
                ("npm run test", "package.json"),
                ("npx --no -- eslint src", "package.json"),
                ("npm run dev -- --port $PORT", "package.json"),
            ],
        ),
        (
            {"package.json": package(test='echo "Error: no test specified" && exit 1')},
            [("npm install --no-package-lock", "package.json")],
        ),
        (
            {
                "package.json": "{}",
                "pnpm-lock.yaml": "",
                "pnpm-workspace.yaml": "",
                "a/package.json": package(test="x"),
            },
            [
                ("pnpm install --frozen-lockfile", "pnpm-lock.yaml"),
                ("pnpm --recursive --if-present run test", "pnpm-workspace.yaml"),
            ],
        ),
        (
            {"package.json": package(test="react-scripts test"), "yarn.lock": ""},
            [("yarn install --frozen-lockfile", "yarn.lock"), ("CI=true yarn run test", "package.json")],
        ),
        (
            {"package.json": '{"packageManager": "yarn@4.1.0"}', "yarn.lock": "", "package-lock.json": ""},
            [("yarn install --immutable", "yarn.lock")],
        ),
        (
            {"package.json": package(test="bun test --watch", typecheck="tsc"), "bun.lock": "", "a.test.ts": ""},
            [
                ("bun install --frozen-lockfile", "bun.lock"),
                ("bun test", "a.test.ts"),
                ("bun run typecheck", "package.json"),
            ],
        ),
        (
            {"Cargo.toml": "[workspace]", "Cargo.lock": "", "core/Cargo.toml": ""},
            [
                ("cargo fetch --locked", "Cargo.lock"),
                ("cargo test --workspace", "Cargo.toml"),
                ("cargo clippy --workspace", "Cargo.toml"),
            ],
        ),
        (
            {"go.mod": "", "Makefile": "setup:\ntest:\ntypecheck:\n"},
            [
                ("go mod download", "go.mod"),
                ("go test ./...", "go.mod"),
                ("go vet ./...", "go.mod"),
                ("make typecheck", "Makefile"),
            ],
        ),
        (
            {"Makefile": "lint := x\ninstall: all\ndeps check: all\n", "lib/Makefile": "test:\n"},
            [("make deps", "Makefile"), ("make check", "Makefile")],
        ),
        (
            {"package.json": package(prepare="husky"), "performance-ui/package.json": package(test="jest")},
            [
                ("npm install --no-package-lock", "package.json"),
                ("(cd performance-ui && npm install --no-package-lock)", "performance-ui/package.json"),
                ("cd performance-ui && npm run test", "performance-ui/package.json"),
            ],
        ),
        (
            {"uv.lock": "", "pyproject.toml": "", "tests/test_a.py": "def test_a(): pass"},
            [("uv sync --frozen", "uv.lock"), ("uv run --no-sync --with pytest python -m pytest", "tests/test_a.py")],
        ),
        (
            {"requirements.txt": "Django\r\nflake8\r\n".encode("utf-16"), "site/manage.py": "", "site/a/tests.py": ""},
            [
                ("python3 -m venv .venv\n.venv/bin/python -m pip install -r requirements.txt", "requirements.txt"),
                ("cd site && ../.venv/bin/python manage.py test", "site/manage.py"),
                (".venv/bin/python -m flake8 --extend-exclude .venv", "requirements.txt"),
                ("cd site && python3 manage.py runserver $PORT", "site/manage.py"),
            ],
        ),
        ({"examples/package.json": package(test="x"), "docs/requirements.txt": ""}, []),
    ],
    ids=lambda each: next(iter(each)) if isinstance(each, dict) else "",
)
def test_each_toolchain_gives_its_commands_and_names_their_files(offer, files, expected):
    assert listed(offer(files)) == expected


def test_a_project_in_a_sub_folder_is_checked_unless_only_unrelated_ones_change(offer):
    found = offer(
        {
            "my api/go.mod": "",
            "lib/go.mod": "",
            "lib/tools.toml": "native = '../core/target'",
            "core/Cargo.toml": "",
            "web/package.json": package(test="jest", start="node ."),
            "web/package-lock.json": "",
        }
    )["proposals"]

    by_value = {each["value"]: (each["source"], each["paths"]) for each in found}
    assert by_value["(cd 'my api' && go mod download)"] == ("my api/go.mod", [])
    assert by_value["cd 'my api' && go test ./..."] == ("my api/go.mod", ["!web/"])
    assert by_value["cd web && npm run test"] == ("web/package.json", ["!core/", "!lib/", "!my api/"])
    assert by_value["cd web && npm run start"] == ("web/package.json", [])


def test_only_ignored_files_that_are_there_are_offered_for_copying(offer, checkout):
    commit(checkout, {".gitignore": ".env*\n*.local.*\n", ".mcp.json": "{}"})
    write(checkout, dict.fromkeys((".env", ".env.production", "CLAUDE.local.md", ".claude/settings.local.json"), "x"))

    assert [value for value, _source in listed(offer({}))] == [
        "/.env",
        "/CLAUDE.local.md",
        "/.claude/settings.local.json",
    ]


def test_a_file_that_cannot_be_read_is_named_and_the_other_projects_are_still_found(offer):
    found = offer({"web/package.json": '{"scripts": [', "api/go.mod": "", "odd/package.json": '{"scripts": 7}'})

    assert [value for value, _source in listed(found)][:2] == [
        "(cd api && go mod download)",
        "(cd odd && npm install --no-package-lock)",
    ]
    assert [each.partition(" (")[0] for each in found["notes"]] == ["web/package.json cannot be read"]


def test_a_missing_manager_is_named_and_pip_stands_in_for_uv(offer, programs, tmp_path):
    (programs / "uv").unlink()
    (tmp_path / ".nvm/versions/node/v22.1.0/bin").mkdir(parents=True)
    (programs / "pnpm").rename(tmp_path / ".nvm/versions/node/v22.1.0/bin/pnpm")

    found = offer({"pyproject.toml": UV, "uv.lock": "", "package.json": "{}", "pnpm-lock.yaml": ""})

    assert found["notes"] == ["“uv” is not installed. So pip stands in for it, without the lockfile’s versions."]
    assert "pip install -e '.[test]' --group dev --group lint" in found["proposals"][0]["value"]
    assert "v22.1.0/bin, but that is off the PATH" in found["proposals"][1]["obstacle"]
