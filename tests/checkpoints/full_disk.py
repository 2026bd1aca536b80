"""Run by `test_on_a_full_disk`. Each try has a little more room, so that every write is the one that fails."""

import os
import shutil
import subprocess

import pytest

from agents.models import Checkpoint
from agents.worktrees.checkpoints import take_checkpoint
from tasks.errors import Refused
from tests.checkpoints.places import Place
from tests.support.repositories import make_repository

PAGE = os.sysconf("SC_PAGE_SIZE")
WORK = "head -c 9000 /dev/urandom > app.py; mkdir -p a; echo $$ > a/b; git add -A; git commit -qm Agent; echo $$ > .env"


@pytest.fixture
def disks(tmp_path, data):
    places = {"repository": tmp_path / "disk", "data": data / "checkpoints"}
    for place in places.values():
        place.mkdir()
        subprocess.run(["mount", "-t", "tmpfs", "-o", "size=8m", "tmpfs", place], check=True)
    return places


@pytest.fixture
def own(api, make, disks):
    return Place(api, {"id": make()}, make_repository(disks["repository"] / "shop"))


def leave_free(disk, pages):
    (disk / "ballast").unlink(missing_ok=True)
    (disk / "ballast").write_bytes(b"x" * max(shutil.disk_usage(disk).free - pages * PAGE, 0))


def names_the_cause(text):
    return any(each in text for each in ("No space left", "is full", "diskspace", "unable to write", "couldn't write"))


@pytest.mark.parametrize("disk", ["repository", "data"])
def test_a_restore_is_wholly_before_or_wholly_after(own, disks, disk):
    own.sh(f"{WORK}; echo staged > staged; git add staged; echo more > a/more")
    start = own.state()
    run = own.turn(f"rm -r a; {WORK}")
    own.sh("echo mine > mine")
    before = own.state()

    for pages in range(100):
        leave_free(disks[disk], pages)
        if (response := own.try_restore(run.before_id, "all=true")).status_code == 200:
            break
        assert own.state() == before
        assert names_the_cause(response.json()["detail"]), response.text

    (disks[disk] / "ballast").unlink()
    assert (pages > 2, own.state()) == (True, start)
    own.restore(response.json()["undo_checkpoint_id"])
    assert own.state() == before


def test_a_checkpoint_is_whole_or_not_there(own, disks):
    own.sh(f"{WORK}; echo more > a/more")
    before = own.state()

    for pages in range(100):
        leave_free(disks["data"], pages)
        try:
            saved = take_checkpoint(str(own.path), "before_turn", None, None)
            break
        except Refused as refusal:
            cause = str(refusal)
        assert (names_the_cause(cause), Checkpoint.objects.exists(), own.state()) == (True, False, before), cause

    (disks["data"] / "ballast").unlink()
    own.sh("rm -r a app.py .env")
    own.restore(saved.pk)
    assert (pages > 2, own.state()) == (True, before)


def test_a_full_disk_under_the_repository_stops_no_checkpoint(own, disks):
    own.sh("echo draft > draft")
    leave_free(disks["repository"], 0)

    assert [each["path"] for each in own.turn("rm draft").changed_files] == ["draft"]
