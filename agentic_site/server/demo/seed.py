"""Fills the demo's data folder."""

# ruff: noqa: PLC0415 - models can be imported only after django.setup()
import sys
from pathlib import Path

import django
from django.conf import settings

SAMPLE_FILES = {
    "README.md": "# tabsplit\n\nSplits a bill among friends. A sample project for the Agentic demo.\n",
    ".gitignore": "__pycache__/\n",
    "tabsplit.py": '''\
def split(total_cents, people):
    """Each person's share of a bill, in cents."""
    share = total_cents // people
    return [share] * people
''',
    "test_tabsplit.py": """\
import unittest

from tabsplit import split


class SplitTest(unittest.TestCase):
    def test_an_even_bill(self):
        self.assertEqual(split(900, 3), [300, 300, 300])

    def test_the_shares_add_up(self):
        self.assertEqual(sum(split(1000, 3)), 1000)
""",
}
FIRST_TASK = """\
Splitting 10.00 three ways gives 3.33 each, so a cent goes missing.

**Try it:** write “Fix it” to the agent, and allow the test command when it asks.
Then read the *Diff*, press *Verify*, and *Land* it.
Or have a workflow do all that: *Start a workflow…* is in the ⋯ menu.

The demo's agent follows a script and uses no model. Its edits and its test run are real."""


def seed() -> None:
    django.setup()
    from agents.harnesses.models import Harness
    from agents.harnesses.services import save_harness
    from items.services.items import add_item
    from items.services.links import associate
    from stack.services import push
    from tasks.lib.git import git
    from tasks.services.creation import create_task
    from tasks.services.repositories import add_repository

    folder = settings.DATA_DIR / "tabsplit"
    folder.mkdir()
    for name, text in SAMPLE_FILES.items():
        (folder / name).write_text(text)
    git(folder, "init", "--initial-branch=main")
    for setting in (("user.name", "Demo"), ("user.email", "demo@example.com"), ("commit.gpgSign", "false")):
        git(folder, "config", *setting)
    git(folder, "add", "--all")
    git(folder, "commit", "-m", "Split a bill")
    linked = [add_repository(str(folder)).pk]

    script = str(Path(__file__).with_name("agent.py"))
    save_harness(
        Harness(id="demo", position=0),
        name="Demo (scripted)",
        command=sys.executable,
        args=["-I", script],
        is_default=True,
    )
    create_task(line="Publish version 0.1 #release", status="done", repository_ids=linked)
    create_task(
        "Decide how to split tips", priority="low", status="blocked", description="Evenly, or by what each had?"
    )
    reading = create_task(
        line="Read bills from a CSV file #feature due:+5d",
        status="in_progress",
        repository_ids=linked,
        summary="The columns are settled: name, item and price. No code has been written yet.",
        next_steps=[{"text": "Settle the columns", "done": True}, {"text": "Parse prices into cents", "done": False}],
    )
    fix = create_task(
        line="Start here: a split bill loses a cent #bug !high due:tomorrow",
        description=FIRST_TASK,
        repository_ids=linked,
        checks=[{"text": "Both tests pass", "command": "python3 -m unittest"}],
    )
    associate(fix, add_item("From support: a bill of 10.00 for three came to 9.99."))
    associate(fix, add_item(str(folder / "tabsplit.py")), "Where the shares are worked out")
    notes = create_task(line="Write the release notes #release", before_ids=[reading.pk, fix.pk])
    create_task(line="Publish version 0.2 #release due:+2w", before_ids=[notes.pk], repository_ids=linked)
    push(fix)


if __name__ == "__main__":
    seed()
