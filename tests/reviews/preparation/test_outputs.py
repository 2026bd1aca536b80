"""Whether two runs failed in the same way, and which logins a sandbox gets."""

from pathlib import Path

import pytest

from agents.processes.models import Process
from agents.sandbox.registry_settings import without_unused_logins
from reviews.verification.outputs import fail_alike


@pytest.mark.parametrize(
    ("base", "same", "worse"),
    [
        (
            "E   assert {'a', 'b'} == 1\nFAILED test_a.py::test_one - assert {'a', 'b'}",
            "E   assert {'b', 'a'} == 1\nFAILED test_a.py::test_one - assert {'b', 'a'}",
            "FAILED test_a.py::test_one - assert 1\nFAILED test_a.py::test_two - assert 1",
        ),
        ("   Compiling thiserror v1\ntest a::one ... FAILED", "test a::one ... FAILED", "test a::two ... FAILED"),
        ("not ok 1 - adds", "# Subtest: reports an error\nok 1 - reports an error\nnot ok 2 - adds", "not ok 1 - sums"),
        ("--- FAIL: TestA (0.01s)", "--- FAIL: TestA (0.20s)\nok  \tshop/b", "FAIL\tshop [build failed]"),
        ("a.py:3: error: Bad type", "a.py:9: error: Bad type", "a.py:3: error: Bad type\na.py:5: error: Bad type"),
    ],
    ids=["pytest", "cargo", "node", "go", "mypy"],
)
def test_runs_fail_alike_when_the_same_things_fail(base, same, worse):
    def failed(log):
        return Process(log=log, exit_code=1, error="It exited with code 1.", cwd="/work")

    assert [fail_alike(failed(each), failed(base)) for each in (same, worse)] == [True, False]


def test_a_login_is_kept_only_for_a_registry_that_is_a_private_source(tmp_path):
    netrc = tmp_path / ".netrc"
    netrc.write_text(
        "".join(
            f"machine {host}.example login me password {word}\n"
            for host, word in (("index", "KEPT1"), ("code", "SECRET"), ("upload", "SECRET"))
        )
    )
    (tmp_path / "pyproject.toml").write_text(
        '"Source URL" = "https://code.example"\npublish-url = "https://upload.example"'
    )
    files = {
        ".npmrc": "registry=https://a.npmjs.example/\n//a.npmjs.example/:_authToken=SECRET\n_auth=SECRET\n"
        "@acme:registry=https://npm.example/\n//npm.example/:_authToken=KEPT2\n# //npm.example/:_authToken=SECRET\n",
        ".yarnrc.yml": "npmAuthToken: SECRET\nnpmRegistries:\n  //other.example: {npmAuthToken: SECRET}\n"
        "  https://npm.example: {npmAuthToken: KEPT3}\n",
        "auth.toml": '[http-basic.pypi]\npassword = "SECRET"\n[http-basic.acme]\npassword = "KEPT4"\n',
        "config.toml": '[registry]\ntoken = "SECRET"\ndefault = "KEPT5"\n',
        "pip.conf": "[global]\nextra-index-url =\n    https://index.example/KEPT6\n",
        netrc: netrc.read_text(),
    }

    shown = "".join(
        without_unused_logins(
            {Path(name): text for name, text in files.items()}, {"AGENTIC_REPOSITORY": str(tmp_path)}
        ).values()
    )

    assert ("SECRET" in shown, shown.count("KEPT")) == (False, 6)
