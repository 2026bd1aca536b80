"""Reading how many tests a check ran."""

import os

import pytest

from reviews.verification.integrity.counts import Counts, printed, reported

NODE = "ok 1 - adds\nok 2 - /shop/early.test.js\n# tests 4\n# pass 2\n# fail 0\n# skipped 1\n# todo 1\n"
CARGO = "test result: ok. 2 passed; 0 failed; 1 ignored; 0 measured; 0 filtered out; finished in 0.00s\n"


@pytest.mark.parametrize(
    ("output", "counts"),
    [
        ("==== 1 failed, 5 passed, 2 skipped, 1 xfailed, 3 warnings in 0.12s ====", Counts(5, 3, 1)),
        ("2 passed in 0.01s\n3 passed, 4 deselected in 61.01s (0:01:01)\n", Counts(5)),
        ("Ran 5 tests in 0.1s\n\nOK (skipped=1, expected failures=1)\n", Counts(3, 2)),
        ("Ran 2 tests in 0.1s\n\nFAILED (failures=1)\n", Counts(1, 0, 1)),
        (NODE, Counts(1, 2)),
        ("Test Suites: 1 passed, 1 total\nTests:       1 skipped, 1 todo, 7 passed, 9 total\n", Counts(7, 2)),
        (" Test Files  2 passed (2)\n      Tests  1 failed | 7 passed | 1 skipped (9)\n", Counts(7, 1, 1)),
        ("  12 passing (2s)\n  1 pending\n", Counts(12, 1)),
        (" 4 pass\n 1 skip\n 0 fail\n", Counts(4, 1)),
        (CARGO * 2, Counts(4, 2)),
        ("All checks passed!\nFound 3 errors in 1 file\n", None),
    ],
)
def test_each_runner_s_totals_are_read(output, counts):
    assert printed(output) == counts


def test_reports_add_up_and_only_plain_files_of_xml_count(tmp_path):
    (folder := tmp_path / "reports").mkdir()
    (tmp_path / "other.xml").write_text("<testsuite><testcase/></testsuite>")
    (folder / "link.xml").symlink_to(tmp_path / "other.xml")
    (folder / "cut.xml").write_text("<testsuites><testsuite")
    (folder / "page.xml").write_text("<html/>")
    os.mkfifo(folder / "pipe.xml")
    assert reported(folder) is None

    (folder / "a.xml").write_text("<testsuite><testcase/><testcase><error/></testcase></testsuite>")
    (folder / "b.xml").write_text(
        '<testsuites><testcase name="adds"/><testcase name="test/early.js" classname="test"/>'
        "<testsuite><testsuite><testcase><skipped/><failure/></testcase></testsuite></testsuite></testsuites>"
    )
    assert reported(folder) == Counts(2, 1, 1)
