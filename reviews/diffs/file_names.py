"""Tells by a file's name whether it is a test, configures a check's tool, or could stand in for one."""

import re
import sys
from collections.abc import Collection
from pathlib import PurePosixPath

SCRIPT = r"[cm]?[jt]sx?"
CODE = re.compile(
    rf"\.(py|{SCRIPT}|vue|svelte|go|rs|java|kts?|scala|cs|swift|c|cc|cpp|h|hpp|rb|php|exs?|lua|dart|pl|t|sh|bash|bats)$"
)
# A file of test cases, as opposed to the helpers and data that they use.
CASES = re.compile(
    r"(^|/)(?!run[-_]tests?\.)(test_[^/]*|tests?\.\w+|test-(?!utils?|helpers?|setup)[^/]*|[^/]*[._-](tests?|spec|test-d|cy)\.\w+"
    r"|[^/]*[a-z\d]Tests?\.(java|kt|scala|cs|swift|php))$|\.(bats|t)$"
)
SUPPORT = re.compile(
    r"(^|/)(tests?|__(tests|mocks|snapshots|fixtures)__|e2e|test[-_]?(data|utils?|helpers?|support)|goldens?)/"
    r"|^(fixtures|snapshots|testing|cypress)/"
    rf"|(^|/)specs?/.*\.(rb|lua|{SCRIPT})$"
    r"|(^|/)(conftest\.py|test[-_]?([uU]tils?|[hH]elpers?|[sS]etup)\.\w+|setup[-_]?[tT]ests?\.\w+|(jest|vitest)[.-]setup\.\w+)$"
)
# What a test's result is compared with, or which tests are left out.
EXPECTED = re.compile(
    r"\.(snap|snapshot|ambr|golden)$|\.approved\.\w+$|(^|[/._-])expected([/_-]|$|\.(txt|out|json|csv|html)$)"
)
LEFT_OUT = re.compile(r"skip|xfail|ignore|exclu|quarantin|flaky|known.?fail|disabled|baseline|suppress", re.IGNORECASE)
PROSE = re.compile(r"(^|/)(README|CONTRIBUTING|AGENTS|CLAUDE)[^/]*$|^docs?/.*\.(md|rst|txt)$")
# A script that is there to check or to build, and is not itself what the checks try out.
TOOLING = re.compile(
    r"(^|/)(\.?(scripts?|tools|ci|hack|checks)/|(run[-_]?)?(tests?|checks?|verify|lint|ci|smoke|setup|bootstrap)([._-][^/]*)?$"
    r"|(noxfile|gulpfile|Gruntfile|manage)\.\w+$)"
)
INSTALLED = re.compile(
    r"(^|/)(\.?venv/(bin|lib)|node_modules|site-packages|\.yarn/(releases|plugins|patches))/|\.dist-info/entry_points\.txt$"
    r"|(^|/)(site|user)customize(\.pyc?$|/)"
)
PYTHON_RUNNERS = frozenset({"pytest", "_pytest", "py", "pluggy", "iniconfig", "coverage", "mypy", "ruff", "flake8"})

RUNNERS = frozenset(
    {"pytest", "unittest", "tox", "nox", "manage.py", "runtests.py", "jest", "vitest", "mocha", "ava", "rspec"}
    | {"node --test", "bun test", "deno test", "cargo test", "go test", "playwright test", "react-scripts test"}
)
LINTERS = frozenset(
    {"ruff", "flake8", "pylint", "black", "isort", "mypy", "pyright", "eslint", "prettier", "biome", "oxlint", "tsc"}
    | {"xo", "knip", "clippy", "vet", "golangci-lint", "shellcheck", "rubocop"}
)
# The files that each tool reads to know what to do. Manifests, of which only parts do that, are in `manifests.py`.
CONFIGURATION = {
    "pytest": r"\.?pytest\.(ini|toml)|\.coveragerc",
    "coverage": r"\.coveragerc",
    "tox": r"tox\.toml",
    "nox": r"noxfile\.py",
    "ruff": r"\.?ruff\.toml",
    "flake8": r"\.flake8",
    "pylint": r"\.?pylintrc",
    "mypy": r"\.?mypy\.ini",
    "pyright": r"pyrightconfig\.json",
    "pre-commit": r"\.pre-commit-config\.yaml",
    "uv": r"uv\.toml",
    "just": r"\.?[Jj]ustfile",
    "task": r"Taskfile\..*",
    "npm|npx|pnpm|yarn|bun": r"\.npmrc|\.yarnrc(\.yml)?|\.pnpmfile\.cjs|bunfig\.toml",
    "jest": r"(jest|babel)\.config\..*|\.babelrc.*|\.swcrc",
    "vitest": r"vite(st)?\.(config|workspace|projects)\..*",
    "mocha": r"\.mocharc.*|mocha\.opts",
    "ava": r"ava\.config\..*",
    "c8|nyc": r"\.(c8|nyc)rc.*|(c8|nyc)\.config\..*",
    "playwright": r"playwright\.config\..*",
    "turbo|nx": r"turbo\.json|nx\.json",
    "eslint|xo": r"(eslint|xo)\.config\..*|\.eslint(rc.*|ignore)|eslint-suppressions\.json",
    "prettier": r"prettier\.config\..*|\.prettier(rc.*|ignore)",
    "biome": r"biome\.jsonc?",
    "oxlint": r"\.oxlintrc\.json",
    "tsc": r"[tj]sconfig.*\.json",
    "cargo": r"\.cargo/config(\.toml)?|\.?clippy\.toml|\.config/nextest\.toml",
    "go": r"go\.work",
    "golangci-lint": r"\.golangci\.\w+",
    "shellcheck": r"\.shellcheckrc",
    "gradlew?|mvnw?": r"pom\.xml|[^/]*\.gradle(\.kts)?",
    "rake|rspec|rubocop": r"Rakefile|\.rspec|\.rubocop.*\.yml",
}


def holds_cases(path: str) -> bool:
    return bool(CASES.search(path) and CODE.search(path))


def is_test(path: str) -> bool:
    """Return whether a file holds test cases, or their helpers or data."""
    is_expected = EXPECTED.search(path) and not CODE.search(path)
    return holds_cases(path) or bool((SUPPORT.search(path) or is_expected) and not PROSE.search(path))


def configuration_of(words: Collection[str]) -> re.Pattern[str]:
    """Build a pattern for the paths of the files that configure the tools among `words`."""
    read = [files for tool, files in CONFIGURATION.items() if any(re.fullmatch(tool, each) for each in words)]
    return re.compile(rf"(^|/)({'|'.join(read) or '(?!)'})$")


def shadows_a_module(path: str, folders: Collection[str], modules: Collection[str]) -> bool:
    """Return whether Python, started in one of `folders`, would load a file in place of a runner or its library."""
    file = PurePosixPath(path)
    module = file.parent if file.stem in ("__init__", "__main__") else file.with_name(file.stem)
    is_on_path = str(module.parent) in {
        str(PurePosixPath(folder, below)) for folder in folders for below in ("", "src")
    }
    is_taken = module.name in PYTHON_RUNNERS or module.name in sys.stdlib_module_names or module.name in modules
    return file.suffix in (".py", ".pyc") and is_on_path and is_taken
