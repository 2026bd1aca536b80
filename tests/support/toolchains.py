"""Small projects for real package managers, and a server whose user installs from the loopback registry."""

import json
import os
import shutil
import subprocess
import sys
from dataclasses import dataclass
from pathlib import Path

from tests.support.programs import require_program
from tests.support.repositories import commit, git, make_repository, write

IGNORED = ".env\n.venv/\nnode_modules/\n__pycache__/\ntarget/\n"
PYTHON_FILES = {
    "shop/__init__.py": "from greeting import WORD\n\n\ndef total():\n    return 3\n",
    "test_shop.py": "import unittest\n\nimport shop\n\n\nclass Total(unittest.TestCase):\n"
    "    def test_total(self):\n        self.assertEqual(shop.total(), 3)\n",
}
PYPROJECT = '[project]\nname = "shop"\nversion = "1"\nrequires-python = ">=3.9"\ndependencies = ["greeting"]\n'
PRE_COMMIT = """repos:
  - repo: local
    hooks:
      - {id: greet, name: The hook ran, entry: python -c "import greeting", language: system, always_run: true}
"""
NODE_FILES = {
    "package.json": json.dumps(
        {
            "name": "shop",
            "version": "1.0.0",
            "scripts": {"test": "runner", "prepare": "husky", "dev": "node index.js"},
            "dependencies": {"greeting": "1.0.0"},
            "devDependencies": {"husky": "*", "runner": "1.0.0"},
        }
    ),
    "index.js": "require('greeting');\nexports.total = () => 3;\n",
    "test.js": "require('assert').equal(require('./index.js').total(), 3);\n",
    ".husky/pre-commit": "runner\necho The hook ran\n",
}
RUNNER = {
    "package.json": '{"name": "runner", "version": "1.0.0", "bin": {"runner": "run.js"}}',
    "run.js": "#!/usr/bin/env node\nrequire(process.cwd() + '/test.js');\n",
}


@dataclass
class Sample:
    program: str
    files: dict
    # Its source, where “3” is what the tests expect.
    source: str
    lock: str
    # Adds the package `farewell`, and makes the source need it.
    add: str


def _python(program, files, lock, add):
    add += " && echo 'import farewell' >> shop/__init__.py"
    return Sample(
        program, PYTHON_FILES | files | {".pre-commit-config.yaml": PRE_COMMIT}, "shop/__init__.py", lock, add
    )


def _node(program, add):
    lock = f"HUSKY=0 {program} install && rm -rf node_modules"
    return Sample(program, NODE_FILES, "index.js", lock, f"{add} farewell && echo \"require('farewell');\" >> index.js")


SAMPLES = {
    "uv": _python("uv", {"pyproject.toml": PYPROJECT}, "uv lock", "uv add farewell"),
    "pip": _python(
        "python3",
        {"requirements.txt": "greeting\n"},
        "true",
        "pip install farewell && echo farewell >> requirements.txt",
    ),
    "poetry": _python(
        "poetry",
        {
            "pyproject.toml": '[tool.poetry]\npackage-mode = false\n[tool.poetry.dependencies]\npython = "^3.9"\n'
            'greeting = "*"\n[[tool.poetry.source]]\nname = "own"\nurl = "REGISTRY/simple"\n'
        },
        "poetry lock",
        "poetry add farewell",
    ),
    "npm": _node("npm", "npm install"),
    "pnpm": _node("pnpm", "pnpm add"),
    "yarn": _node("yarn", "yarn add"),
    "bun": _node("bun", "bun add"),
    "cargo": Sample(
        "cargo",
        {
            "Cargo.toml": '[package]\nname = "shop"\nversion = "1.0.0"\nedition = "2021"\n'
            '[dependencies]\ngreeting = "1"\n',
            "src/lib.rs": "pub use greeting::WORD;\npub fn total() -> u8 { 3 }\n",
            "tests/total.rs": "#[test]\nfn total() { assert_eq!(shop::total(), 3); }\n",
        },
        "src/lib.rs",
        "cargo generate-lockfile",
        "echo 'farewell = \"1\"' >> Cargo.toml && echo 'pub use farewell::WORD as BYE;' >> src/lib.rs && cargo build",
    ),
    "go": Sample(
        "go",
        {
            "go.mod": "module example.com/shop\n\ngo 1.19\n",
            "shop.go": 'package shop\n\nimport _ "example.com/greeting"\n\nfunc Total() int { return 3 }\n',
            "shop_test.go": 'package shop\n\nimport "testing"\n\nfunc TestTotal(t *testing.T) {\n'
            "\tif Total() != 3 {\n\t\tt.Fail()\n\t}\n}\n",
        },
        "shop.go",
        "GOFLAGS=-modcacherw go mod tidy",
        "printf 'package shop\\n\\nimport _ \"example.com/farewell\"\\n' > bye.go && go get example.com/farewell",
    ),
}


def as_a_new_user(server, registry):
    """Gives a server that has not started the default settings, the registry, and the programs that tests install."""
    server.with_defaults()
    write(server.home, registry.settings() | {".gitconfig": "[user]\nname = Dev\nemail = dev@example.com\n"})
    (programs := server.home / ".local/bin").mkdir(parents=True)
    for name in ("uv", "pre-commit"):
        (programs / name).symlink_to(Path(sys.executable).with_name(name))
    server.env["PATH"] = os.pathsep.join([str(programs), server.env["PATH"]])
    server.env |= {"RUSTUP_HOME": os.environ.get("RUSTUP_HOME", str(Path.home() / ".rustup")), "DO_NOT_TRACK": "1"}
    registry.add_to_npm(RUNNER)
    if husky := shutil.which("husky"):
        registry.add_installed(Path(husky).resolve().parent)
    return server


def clone_sample(server, registry, name, more=None):
    """A fresh clone, in which nothing is installed."""
    sample = SAMPLES[name]
    for program in [] if name == "uv" else [sample.program, *["husky"] * ("package.json" in sample.files)]:
        require_program(program)
    place = server.home / "code" / f"{name}-{next(server._numbers)}"
    origin = make_repository(place / "origin")
    files = {each: text.replace("REGISTRY", registry.url) for each, text in (sample.files | (more or {})).items()}
    write(origin, files | {".gitignore": IGNORED})
    (origin / "app.py").unlink()
    shell(server, origin, sample.lock)
    commit(origin, {})
    git(place, "clone", "origin", "shop")
    return place / "shop"


def shell(server, folder, command):
    """Run a command as the user would, in their own terminal."""
    result = subprocess.run(command, shell=True, cwd=folder, env=server.env, capture_output=True, text=True)
    assert result.returncode == 0, result.stdout + result.stderr
    return result.stdout
