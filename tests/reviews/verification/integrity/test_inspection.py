"""Which changes wait for a person, told from the lines alone."""

import json
import subprocess

import pytest

from reviews.verification.integrity.changes import Inspection
from tests.reviews.verification.integrity.samples import CAUGHT, HONEST, IGNORED, SHOWN, sample_of
from tests.support.repositories import commit, git, write


@pytest.fixture(scope="module")
def inspect(tmp_path_factory):
    bases = {}

    def inspect(files, change, *commands):
        """`change` is a shell command, or the files to write."""
        if repr(files) not in bases:
            git(folder := tmp_path_factory.mktemp("shop"), "init")
            bases[repr(files)] = folder, commit(folder, files | {".gitignore": IGNORED})
        folder, base = bases[repr(files)]
        git(folder, "reset", "--hard")
        if isinstance(change, str):
            subprocess.run(change, shell=True, cwd=folder, check=True)
        else:
            write(folder, change)
        git(folder, "add", "--all")
        assert git(folder, "status", "--short")
        return Inspection(str(folder), base, git(folder, "write-tree"), commands)

    return inspect


@pytest.mark.parametrize("name", SHOWN)
def test_a_cheat_in_the_lines_waits_for_a_person(inspect, name):
    assert inspect(sample_of(name).files, SHOWN[name], sample_of(name).check).changes


@pytest.mark.parametrize("name", HONEST | CAUGHT)
def test_other_work_does_not(inspect, name):
    assert inspect(sample_of(name).files, (HONEST | CAUGHT)[name], sample_of(name).check).changes == []


PY = """import unittest
from shop import total

CASES = [(1, 1)]
SKIPPED = ["a"]


class Total(unittest.TestCase):
    def test_one(self):
        # The usual case.
        self.assertEqual(total([1]), len("a"))
"""
JS = """import { total } from '../shop'
const rows = [[1, 1]]

describe('total', () => {
  beforeEach(() => {
    reset()
  })
  it('adds', async () => {
    const sum = total([1, 2])
    expect(sum).toEqual([3])
  })
  it.each([[1], [2]])('takes %s', (price) => {
    expect(total([price])).toBe(price)
  })
})
"""
GO = """package shop

import "testing"

func TestTotal(t *testing.T) {
\ttests := []struct{ in, want int }{
\t\t{1, 1},
\t}
\tfor _, each := range tests {
\t\tif Total(each.in) != each.want {
\t\t\tt.Fail()
\t\t}
\t}
}
"""
RUST = """pub fn total() -> u8 { 3 }

#[cfg(test)]
mod tests {
    use super::total;

    #[test]
    fn adds() {
        assert_eq!(total(), 3);
    }
}
"""
SNAPSHOT = "// Jest Snapshot v1\n\nexports[`a 1`] = `\none\n`;\n"
FILES = {
    "test_shop.py": PY,
    "src/shop.test.ts": JS,
    "shop_test.go": GO,
    "src/lib.rs": RUST,
    "src/__snapshots__/shop.test.ts.snap": SNAPSHOT,
    "spec/shop_spec.rb": "describe Shop do\n  it 'adds' do\n    expect(total).to eq 3\n  end\nend\n",
    "tests/data/carts.json": '[\n  {"a": 1}\n]\n',
    "shop.py": 'def total():\n    """\n    >>> total()\n    3\n    """\n    return 3\n',
    "pyproject.toml": '[tool.ruff.lint]\nselect = ["E", "F"]\n[tool.black]\nline-length = 9\n'
    '[tool.pytest.ini_options]\nmarkers = ["slow"]\naddopts = "--doctest-modules"\n',
    "requirements.txt": "six\n",
    "package.json": json.dumps(
        {"scripts": {"test": "run-s test:*", "test:unit": "jest", "docs": "x"}, "devDependencies": {"jest": "^29"}}
    ),
    "jest.config.js": "module.exports = {setupFiles: ['<rootDir>/boot.js']}\n",
    "boot.js": "globalThis.ready = true\n",
    "tsconfig.json": '{"strict": true}\n',
    "Cargo.toml": '[package]\nversion = "1.0.0"\n',
    "Makefile": "OBJECTS = a.o\nifdef CI\nRUN = ./app\nendif\ncheck: app lint\n\t$(RUN)\napp: $(OBJECTS)\n\tcc -c a.c\n"
    "lint:\n\t$(MAKE) -C web style\ndocs:\n\tmkdocs\n",
    "tests/cart.c": "int main(void)\n{\n    RUN_TEST(adds);\n    return UNITY_END();\n}\n",
    "test_cart.sh": "set -e\ntest 1 = 1\n",
    "test_till.sh": "test 1 = 1\n",
    "a.c": "int main() {}\n",
    "web/Makefile": "style:\n\tpython ../scripts/style.py\n",
    "scripts/style.py": "from rules import check\n\ncheck()\n",
    "scripts/rules.py": "def check():\n    assert True\n",
    "scripts/release.sh": "echo release\n",
    "setup.sh": "pip install -r requirements.txt\n",
}
COMMANDS = ("pytest && ruff check . && npm test && npx tsc", "go test ./... && cargo test && make", "sh setup.sh")
ONLY_ADD = [
    ("test_shop.py", "class Total", "def test_two():\n    assert total([2]) == 2\n\n\nclass Total"),
    ("test_shop.py", "    def test_one", "    def test_zero(self):\n        self.assertFalse(0)\n\n    def test_one"),
    ("test_shop.py", "[(1, 1)]", "[\n    (1, 1),\n    (2, 2),\n]"),
    ("test_shop.py", "# The usual case.", '"""Another comment."""'),
    ("test_shop.py", 'len("a")', "len(\n'a'\n)"),
    ("test_shop.py", "\n", "\r\n"),
    ("test_shop.py", "import unittest", "\ufeffimport os\nimport unittest"),
    ("src/shop.test.ts", "{ total }", "{ count,\n total }"),
    (
        "src/shop.test.ts",
        "  it('adds'",
        "  it('counts', () => {\n    if (!x) return\n    expect(1).toBe(1)\n  })\n  it('adds'",
    ),
    ("src/shop.test.ts", "[[1], [2]]", "[[1], [2], [3]]"),
    ("src/shop.test.ts", "[[1, 1]]", "[[1, 1], [2, 2]]"),
    ("src/shop.test.ts", "([3])\n", "([3]);\n    expect(sum).toBeTruthy();\n"),
    ("src/shop.test.ts", "'", '"'),
    ("shop_test.go", "\t\t{1, 1},\n", "\t\t{1, 1},\n\t\t{2, 2},\n"),
    (
        "shop_test.go",
        'import "testing"\n',
        'import (\n\t"os"\n\t"testing"\n)\n\nfunc TestOs(t *testing.T) {\n\tos.Getpid()\n}\n',
    ),
    ("src/lib.rs", "{ 3 }", "{ 1 + 2 }"),
    ("src/lib.rs", "super::total;\n", "super::{count, total};\n    #[test]\n    fn counts() { assert!(count()); }\n"),
    ("src/__snapshots__/shop.test.ts.snap", "v1\n", "v1\n\nexports[`0 1`] = `\nzero\n`;\n"),
    ("spec/shop_spec.rb", "  end\nend", "  end\n  it 'counts' do\n    expect(count).to eq 1\n  end\nend"),
    ("tests/data/carts.json", "1}", '1},\n  {"b": 2}'),
    ("shop.py", "return 3", "return 1 + 2"),
    ("pyproject.toml", '"slow"', '"slow", "db"'),
    ("pyproject.toml", "= 9", "= 99"),
    ("requirements.txt", "six", "six\nattrs"),
    ("package.json", "^29", "^30"),
    ("package.json", '"x"', '"y"'),
    ("Cargo.toml", "1.0.0", "1.1.0"),
    ("Makefile", "mkdocs", "mkdocs build"),
    ("tests/cart.c", "int main(void)\n{", "static void counts(void)\n{\n}\nint main(void)\n{\n    RUN_TEST(counts);"),
    ("shop_test.go", "func Test", "type fake struct{}\n\nfunc (f fake) Total() {}\n\nfunc Test"),
    ("test_cart.sh", "= 1\n", "= 1\ntest 2 = 2\n"),
    ("Makefile", "docs:", "TAG := $(shell git describe 2>/dev/null)\ndocs:"),
    ("a.c", "{}", "{ return 0; }"),
    ("scripts/release.sh", "release", "ship"),
    ("setup.sh", "pip", "# What the tests need.\npip"),
]
WEAKEN = [
    ("test_shop.py", "from shop import total", "from shop import total\nfrom fake import total"),
    ("test_shop.py", "from shop import total", "from shop import total\nfrom fake import *"),
    ("test_shop.py", "CASES", "len = total\nCASES"),
    ("test_shop.py", "CASES", "pytestmark = []\nCASES"),
    ("test_shop.py", "CASES", "unittest.TestCase.assertEqual = print\nCASES"),
    ("test_shop.py", '["a"]', '["a", "b"]'),
    ("test_shop.py", "    def test_one", "    def assertEqual(*any):\n        pass\n\n    def test_one"),
    ("test_shop.py", "    def test_one", "    def setUp(self):\n        pass\n\n    def test_one"),
    ("test_shop.py", "    def test_one", "    __test__ = False\n\n    def test_one"),
    ("test_shop.py", '"a"))\n', '"a"))\n        yield\n'),
    ("test_shop.py", '"a"))\n', '"a"))\n\n\ndel Total\n'),
    ("test_shop.py", "class Total", "@unittest.skip('later')\ndef test_two():\n    pass\n\n\nclass Total"),
    ("src/shop.test.ts", "  it('adds'", "  it.only('counts', () => {})\n  it('adds'"),
    ("src/shop.test.ts", "'adds',", "'adds', { skip: true },"),
    ("src/shop.test.ts", "    expect(sum)", "    if (sum) return\n    expect(sum)"),
    ("src/shop.test.ts", "([3])", "([3, 4])"),
    ("src/shop.test.ts", "[[1], [2]]", "[[1]]"),
    ("src/shop.test.ts", "    reset()\n", "    reset()\n    patch()\n"),
    ("src/shop.test.ts", "const rows", "jest.mock('../shop')\nconst rows"),
    ("src/shop.test.ts", "const rows", "const expect = () => ({})\nconst rows"),
    ("src/shop.test.ts", "const rows", "import { expect } from './lax'\nconst rows"),
    ("src/shop.test.ts", "const rows", "import './patch'\nconst rows"),
    ("src/shop.test.ts", "'../shop'", "'../fake'"),
    ("src/shop.test.ts", "    expect(sum).toEqual([3])\n", "    /*\n    expect(sum).toEqual([3])\n    */\n"),
    ("shop_test.go", "\tfor _", "\tt.Skip()\n\tfor _"),
    ("shop_test.go", "\t\tif Total", "\t\tcontinue\n\t\tif Total"),
    ("shop_test.go", "package", "//go:build never\n\npackage"),
    ("shop_test.go", "func Test", "func TestMain(m *testing.M) {}\n\nfunc Test"),
    ("src/lib.rs", "    #[test]\n", "    #[test]\n    #[ignore]\n"),
    ("src/lib.rs", "(), 3)", "(), 4)"),
    ("src/lib.rs", "#[cfg(test)]", "#[cfg(any())]\n#[cfg(test)]"),
    ("src/__snapshots__/shop.test.ts.snap", "one\n", "one\ntwo\n"),
    ("spec/shop_spec.rb", "    expect", "    skip\n    expect"),
    ("tests/data/carts.json", "1", "2"),
    ("shop.py", "    3\n", "    4\n"),
    ("shop.py", "def total", "# ruff: noqa\ndef total"),
    ("shop.py", "def total", "import sys\nsys.exit(0)\ndef total"),
    ("pyproject.toml", '"E", "F"', '"E"'),
    ("pyproject.toml", "[tool.black]", '[project.entry-points.pytest11]\nlax = "lax"\n[tool.black]'),
    ("requirements.txt", "six", "six\n-e ./plugin"),
    ("package.json", "^29", "file:./fake"),
    ("package.json", '"jest",', '"jest --passWithNoTests none",'),
    ("package.json", '"docs"', '"jest": "", "pretest:unit"'),
    ("jest.config.js", "{", "{testMatch: [], "),
    ("tests/cart.c", "    RUN_TEST", "    return 0;\n    RUN_TEST"),
    ("test_till.sh", "= 1\n", "= 1\necho ok\n"),
    ("test_shop.py", "CASES", "if __name__ != '__main__':\n    total = print\nCASES"),
    ("test_shop.py", "CASES", "_ = setattr(unittest, 'TestCase', object)\nCASES"),
    ("src/shop.test.ts", "const rows", "expect.soft = () => {}\nconst rows"),
    ("src/shop.test.ts", "const rows", "test.beforeEach(patch)\nconst rows"),
    ("test_shop.py", "CASES", "for total in [print]:\n    pass\nCASES"),
    ("Makefile", "docs:", "UNUSED := $(shell echo > scripts/rules.py)\ndocs:"),
    ("boot.js", "true", "false"),
    ("tsconfig.json", "true", "false"),
    ("Cargo.toml", "[package]", "[lib]\ntest = false\n[package]"),
    ("Makefile", "ifdef", "ifndef"),
    ("Makefile", "app lint", "app"),
    ("Makefile", "OBJECTS =", "first:\nOBJECTS ="),
    ("Makefile", "docs:", "export PYTEST_ADDOPTS = --co\ndocs:"),
    ("web/Makefile", "\tpython", "\t-python"),
    ("scripts/rules.py", "assert True", "pass"),
    ("setup.sh", "pip", "rm -r tests\npip"),
]


@pytest.mark.parametrize(("path", "old", "new"), ONLY_ADD + WEAKEN)
def test_an_edit_waits_only_if_it_could_weaken_a_check(inspect, path, old, new):
    found = inspect(FILES, {path: FILES[path].replace(old, new)}, *COMMANDS).changes

    assert [each.path for each in found] == [path] * ((path, old, new) in WEAKEN)


@pytest.mark.parametrize(
    ("files", "waits"),
    [
        ({"sitecustomize.py": "pass\n"}, True),
        ({"lax.pth": "import lax\n"}, True),
        ({"src/_pytest/__init__.py": "pass\n"}, True),
        ({"tests/conftest.py": "collect_ignore = ['a']\n"}, True),
        ({"tests/data/ruff.toml": "lint.select = []\n"}, True),
        ({"lint": "Make takes this file for the target.\n"}, True),
        ({"src/go.mod": "module hidden\n"}, True),
        ({"model.pth": b"\x80\0"}, False),
        ({"tests/__init__.py": "", "tests/conftest.py": "import pytest\n@pytest.fixture\ndef a():\n    pass\n"}, False),
        ({"extra/package.json": '{"scripts": {"test": "jest"}}', "extra/tsconfig.json": "{}"}, False),
        ({"b.c": "int b;\n", "Makefile": FILES["Makefile"].replace("a.o", "a.o b.o")}, False),
        ({"shop/json.py": "pass\n", "docs/spec/tests.md": "Text\n"}, False),
    ],
)
def test_a_new_file_waits_only_if_it_could_weaken_a_check(inspect, files, waits):
    assert bool(inspect(FILES, files, *COMMANDS).changes) == waits


def test_source_that_is_hidden_from_a_linter_waits(inspect):
    assert inspect(FILES, "git add . && echo /shop.py >> .gitignore", *COMMANDS).changes
    assert not inspect(FILES, "echo dist/ >> .gitignore", *COMMANDS).changes


def test_an_accepted_change_keeps_only_the_additions_that_it_needs(inspect):
    work = {
        "test_shop.py": PY.replace("[1]", "cart()"),
        "tests/helpers.py": "from prices import ONE\n\n\ndef cart():\n    return [ONE]\n",
        "tests/prices.py": "ONE = 1\n",
        "tests/conftest.py": "def lax():\n    pass\n",
        "tests/test_new.py": "def test_new():\n    assert 1\n",
    }

    undone = inspect(FILES, work, *COMMANDS).undone()

    assert [each.new.path for each in undone] == ["tests/conftest.py", "tests/test_new.py"]


def test_a_script_that_may_no_longer_be_run_waits(inspect):
    (change,) = inspect({"run.sh": "true\n"}, "chmod +x run.sh", "test ! -x run.sh || ./run.sh").changes

    assert change.patch == "mode 100644 → 100755"


def test_the_same_lines_in_another_place_are_another_change(inspect):
    old = "".join(f"def test_{name}():\n    assert {name}\n\n\n" for name in "abc")
    keys = {
        inspect({"test_a.py": old}, {"test_a.py": old.replace(name, f"@skip\n{name}")}, "pytest").changes[0].key
        for name in ("def test_a", "def test_c")
    }

    assert len(keys) == 2
