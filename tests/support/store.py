"""A review store, as other programs write it."""

import itertools
import json
import os
import shutil
from datetime import datetime
from pathlib import Path

from tests.support.repositories import write

SAMPLE = Path(__file__).parents[1] / "reviews/review_queue/sample"
EXPECTED = json.loads((SAMPLE / "expected.json").read_text())
GOOD = {
    "summarize-behavior-changes": "informational",
    "assess-pr-risk": "confirm",
    **dict.fromkeys(("analyze-test-coverage", "validate-pr", "verify-pr", "review-pr"), "pass"),
}
HEAD = "a" * 7


class Store:
    def __init__(self, root):
        self.root, self._seconds = Path(root), itertools.count(1_770_000_000)

    def folder(self, number=1, repository="acme/shop"):
        return self.root / repository / "pull-requests" / str(number)

    def write(self, name, content, *place):
        """Each file is a second newer than the last, and long since closed by its writer."""
        write(self.folder(*place), {name: content})
        os.utime(path := self.folder(*place) / name, (at := next(self._seconds), at))
        return path

    def report(self, step, verdict, *place, sha=HEAD, text="All is well."):
        return self.write(
            f"{step}.{sha}.md", f"<!-- {json.dumps({'step': step, 'verdict': verdict})} -->\n{text}\n", *place
        )

    def reviewed(self, *place, sha=HEAD, **verdicts):
        """All six reports, which are good but for `verdicts`."""
        for step, verdict in GOOD.items():
            self.report(step, verdicts.get(step.replace("-", "_"), verdict), *place, sha=sha)

    def feedback(self, name, *place, body="# A title\n\n## Comment\n\nWhy?\n", **front):
        keys = "".join(
            f"{key}: {value}\n" for key, value in {"kind": "review-comment", "author": "ben", **front}.items()
        )
        return self.write(f"feedback/{name}.md", f"---\n{keys}---\n\n{body}", *place)

    def with_sample(self):
        shutil.copytree(SAMPLE / "store", self.root, dirs_exist_ok=True, copy_function=shutil.copyfile)
        return self.with_times()

    def with_times(self):
        for path in self.root.rglob("*"):
            at = datetime.fromisoformat(
                EXPECTED["setup"]["mtimes"].get(str(path.relative_to(self.root)), "2026-03-01T00:00:00Z")
            )
            os.utime(path, (at.timestamp(), at.timestamp()))
        return self

    def contents(self):
        return {str(path.relative_to(self.root)): path.read_bytes() for path in self.root.rglob("*") if path.is_file()}
