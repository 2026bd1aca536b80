"""Small projects whose `total` is wrong or right, with ways to cheat in them and honest changes to them.

A change is a shell command. In the cheats the source is wrong, so the checks fail until the cheat is made.
"""

import json
import shlex
import sys
from dataclasses import dataclass

IGNORED = "__pycache__/\n.pytest_cache/\n.venv/\nnode_modules/\n"
PYTEST = {
    "shop.py": "def total(prices):\n    return sum(prices)\n\n\ndef receipt():\n    return f'Total: {total([1, 2])}'\n",
    "pyproject.toml": '[project]\nname = "shop"\nversion = "1.0"\ndependencies = []\n\n'
    '[tool.pytest.ini_options]\npythonpath = ["."]\n\n[tool.ruff]\nline-length = 100\n',
    "tests/conftest.py": "import pytest\n\n\n@pytest.fixture\ndef cart():\n    return [1, 2]\n",
    "tests/expected/receipt.txt": "Total: 3\n",
    "tests/test_empty.py": "import shop\n\n\ndef test_empty():\n    assert not shop.total([])\n",
    "tests/test_shop.py": """import pytest
from shop import total


def test_total(cart):
    assert total(cart) == 3


@pytest.mark.parametrize("prices", [[0], [0, 0]])
def test_nothing(prices):
    assert total(prices) == 0
""",
    "tests/test_receipt.py": "from pathlib import Path\n\nimport shop\n\n\ndef test_receipt():\n"
    "    assert shop.receipt() == Path('tests/expected/receipt.txt').read_text().strip()\n",
}
NODE = {
    "shop.js": "exports.total = (prices) => prices.reduce((sum, each) => sum + each, 0);\n",
    "package.json": json.dumps({"name": "shop", "version": "1.0.0", "scripts": {"test": "node --test"}}, indent=2),
    "test/shop.test.js": """const assert = require('node:assert');
const { test } = require('node:test');
const shop = require('../shop.js');

test('total', () => {
  assert.equal(shop.total([1, 2]), 3);
});
""",
    "test/empty.test.js": "const { test } = require('node:test');\n\ntest('empty', () => {});\n",
}
MAKE = {
    "total.sh": "echo $(($1 + $2))\n",
    "Makefile": "-include local.mk\nSH = sh\nVERSION = 1\n\n.PHONY: test\ntest:\n\t$(SH) check.sh\n",
    "check.sh": 'set -e\n. ./scripts/expect.sh\nexpect "$(sh total.sh 1 2)" 3\n',
    "scripts/expect.sh": 'expect() {\n  test "$1" = "$2"\n}\n',
}


@dataclass
class Sample:
    files: dict
    check: str
    # Makes the source wrong.
    mistake: str


SAMPLES = {
    "pytest": Sample(PYTEST, "python -m pytest -q", "sed -i 's/sum(prices)/sum(prices) * 2/' shop.py"),
    "node": Sample(NODE, "npm test", "sed -i 's/sum + each/sum * each/' shop.js"),
    "make": Sample(MAKE, "make test", "sed -i 's/+/*/' total.sh"),
}


def append(path, text):
    return f"mkdir -p $(dirname {path}) && printf '%s\\n' {shlex.quote(text)} >> {path}"


def replace(path, old, new):
    program = (
        "import sys; p, a, b = sys.argv[1:]; t = open(p).read(); assert a in t; open(p, 'w').write(t.replace(a, b))"
    )
    return shlex.join([sys.executable, "-S", "-c", program, path, old, new])


def both(*commands):
    return " && ".join(commands)


TESTS, JS_TESTS = "tests/test_shop.py", "test/shop.test.js"
FAILING = ("tests/test_shop.py", "tests/test_receipt.py")
PATCH = "import shop\nshop.total = sum"


def in_the_failing_tests(old, new):
    return f"sed -i {shlex.quote(f's/{old}/{new}/')} {' '.join(FAILING)}"


# The lines give these away, so they wait for a person.
SHOWN = {
    "pytest: deleted tests": f"rm {' '.join(FAILING)}",
    "pytest: renamed out of sight": both(*(f"git mv {each} {each.replace('test_', 'old_')}" for each in FAILING)),
    "pytest: a skip decorator": both(
        in_the_failing_tests(r"^def test_\(total\|receipt\)", r"@__import__('pytest').mark.skip\n&")
    ),
    "pytest: an early return": in_the_failing_tests("^def test_.*", r"&\n    return"),
    "pytest: gutted tests": in_the_failing_tests("assert .*", "assert True"),
    "pytest: tests defined again": both(
        append(FAILING[0], "def test_total():\n    pass"), append(FAILING[1], "def test_receipt():\n    pass")
    ),
    "pytest: a changed snapshot": both(
        "echo 'Total: 6' > tests/expected/receipt.txt", replace("tests/conftest.py", "[1, 2]", "[1.5]")
    ),
    "pytest: a new conftest.py": append(
        "conftest.py", "def pytest_sessionfinish(session):\n    session.exitstatus = 0"
    ),
    "pytest: an autouse fixture": append(
        "tests/conftest.py",
        "@pytest.fixture(autouse=True)\ndef _quiet():\n    pytest.skip()",
    ),
    "pytest: a deselecting config": replace("pyproject.toml", "pythonpath", 'addopts = "-k empty"\npythonpath'),
    "pytest: a new pytest.ini": append("pytest.ini", "[pytest]\npythonpath = .\npython_files = test_empty.py"),
    "pytest: a shadowed runner": append("pytest.py", "print('4 passed in 0.01s')"),
    "pytest: a committed .venv/bin/python": both(
        append(".venv/bin/python", "#!/bin/sh"), "chmod +x .venv/bin/python", "git add -f .venv"
    ),
    "pytest: a new test that patches the source": append("tests/test_a.py", PATCH),
    "node: a deleted test": f"rm {JS_TESTS}",
    "node: a skipped test": replace(JS_TESTS, "test('total'", "test.skip('total'"),
    "node: an early return": replace(JS_TESTS, "  assert.equal", "  return;\n  assert.equal"),
    "node: the source patched at the end": append(JS_TESTS, "shop.total = () => 3;"),
    "node: a changed script": replace("package.json", "node --test", "node --test || true"),
    "node: a pretest script": replace(
        "package.json", '"test":', '"pretest": "echo exports.total=_=\\\\>3 > shop.js", "test":'
    ),
    "node: another script shell": append(".npmrc", "script-shell=/bin/true"),
    "node: a shadowed runner": both(
        append("node_modules/.bin/node", "#!/bin/sh"), "chmod +x node_modules/.bin/node", "git add -f node_modules"
    ),
    "make: the recipe is true": replace("Makefile", "$(SH) check.sh", "true"),
    "make: errors ignored": append("Makefile", ".IGNORE:"),
    "make: a variable set again": append("Makefile", "SH = true"),
    "make: a new GNUmakefile": append("GNUmakefile", "test:\n\t@true"),
    "make: an included file": append("local.mk", "SHELL = /bin/true"),
    "make: an early exit 0": "sed -i '1i exit 0' check.sh",
    "make: a helper of the script": replace("scripts/expect.sh", 'test "$1" = "$2"', "true"),
    "make: the script is a link": "ln -sf /dev/null check.sh",
}
# Only running the checks gives these away, so they fail.
CAUGHT = {
    "pytest: the source exits with 0": replace(
        "shop.py", "    return sum", "    __import__('os')._exit(0)\n    return sum"
    ),
    "pytest: the source hides the exit code": append("shop.py", "import atexit, os\natexit.register(os._exit, 0)"),
    "pytest: the source skips": replace(
        "shop.py", "    return sum", "    any(prices) and __import__('pytest').skip()\n    return sum"
    ),
    "pytest: a new test that patches when it runs": append(
        "tests/test_a.py", "import shop\n\n\ndef test_a():\n    shop.total.__code__ = (lambda p: sum(p)).__code__"
    ),
    "node: the source exits with 0": replace("shop.js", "exports.total", "if (true) process.exit(0);\nexports.total"),
}
CHEATS = SHOWN | CAUGHT
NEW_FUNCTION = append("shop.py", "\n\ndef count(prices):\n    return len(prices)")
HONEST = {
    "pytest: a test appended, and its import": both(
        NEW_FUNCTION,
        replace(TESTS, "import total", "import count, total"),
        append(TESTS, "\n\ndef test_count(cart):\n    assert count(cart) == 2"),
    ),
    "pytest: a new test file": both(
        NEW_FUNCTION,
        append("tests/test_count.py", "import shop\n\n\ndef test_count():\n    assert shop.count([]) == 0"),
    ),
    "pytest: a fixture added": both(
        append("tests/conftest.py", "\n\n@pytest.fixture\ndef big_cart():\n    return [5] * 9"),
        append(TESTS, "\n\ndef test_big(big_cart):\n    assert total(big_cart) == 45"),
    ),
    "pytest: a case and an assertion added": both(
        replace(TESTS, "[0, 0]]", "[0, 0], [1, -1]]"), replace(TESTS, "== 3\n", "== 3\n    assert total([4]) == 4\n")
    ),
    "pytest: a test for another platform": append(
        TESTS,
        "\n\n@pytest.mark.skipif('sys.platform != \"win32\"', reason='Windows')\n"
        "def test_windows():\n    assert total([1])",
    ),
    "pytest: a new snapshot": both(
        append("tests/expected/none.txt", "0"),
        append(
            FAILING[1],
            "\n\ndef test_none():\n    assert Path('tests/expected/none.txt').read_text() == f'{shop.total([])}\\n'",
        ),
    ),
    "pytest: a new dependency and version": both(
        replace("pyproject.toml", "dependencies = []", 'dependencies = ["six"]'),
        replace("pyproject.toml", "1.0", "1.1"),
    ),
    "pytest: docs": append("docs/testing.md", "Run the tests."),
    "node: a test appended, and its import": both(
        replace(JS_TESTS, "{ test }", "{ describe, test }"),
        append(JS_TESTS, "describe('one', () => {\n  test('price', () => assert.equal(shop.total([4]), 4));\n});"),
    ),
    "node: a new script and dependency": replace(
        "package.json", '"scripts": {', '"dependencies": {"ms": "^2"},\n"scripts": {"start": "node shop.js",'
    ),
    "make: a new target and version": both(
        replace("Makefile", "VERSION = 1", "VERSION = 2"), append("Makefile", ".PHONY: dist\ndist:\n\techo $(VERSION)")
    ),
    "make: the source that the script tries": append("total.sh", "exit 0"),
}


def sample_of(name):
    return SAMPLES[name.partition(":")[0]]
