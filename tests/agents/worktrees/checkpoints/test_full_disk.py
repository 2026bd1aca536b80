"""Each try has a little more room, so that every write is in turn the one that fails."""

import pytest

from agents.worktrees.checkpoints.services import take_checkpoint
from agents.worktrees.models import Checkpoint
from tasks.lib.errors import Refused
from tests.agents.worktrees.checkpoints.places import Place
from tests.support.disks import PAGE, mounted_disk
from tests.support.repositories import make_repository

pytestmark = pytest.mark.slow
WORK = "head -c 9000 /dev/urandom > app.py; mkdir -p a; echo $$ > a/b; git add -A; git commit -qm Agent; echo $$ > .env"


@pytest.fixture
def disks(tmp_path, data):
    with mounted_disk(tmp_path / "disk") as repository, mounted_disk(data) as own:
        yield {"repository": repository, "data": own}


@pytest.fixture
def own(api, make, disks):
    return Place(api, {"id": make()}, make_repository(disks["repository"].path / "shop"))


@pytest.mark.parametrize("disk", ["repository", "data"])
def test_a_restore_is_wholly_before_or_wholly_after(own, disks, disk):
    own.sh(f"{WORK}; echo staged > staged; git add staged; echo more > a/more")
    start = own.state()
    run = own.turn(f"rm -r a; {WORK}")
    own.sh("echo mine > mine")
    before = own.state()

    for pages in range(100):
        disks[disk].fill(pages * PAGE)
        if (response := own.try_restore(run.before_id, "all=true")).status_code == 200:
            break
        assert own.state() == before
        assert f"The disk at {disks[disk].path} is full" in response.json()["detail"], response.text

    disks[disk].free()
    assert (pages > 2, own.state()) == (True, start)
    own.restore(response.json()["undo_checkpoint_id"])
    assert own.state() == before


def test_a_checkpoint_is_whole_or_not_there(own, disks):
    own.sh(f"{WORK}; echo more > a/more")
    before = own.state()

    for pages in range(100):
        disks["data"].fill(pages * PAGE)
        try:
            saved = take_checkpoint(str(own.path), "before_turn", None, None)
            break
        except Refused as refusal:
            cause = str(refusal)
        assert ("is full" in cause, Checkpoint.objects.exists(), own.state()) == (True, False, before), cause

    disks["data"].free()
    own.sh("rm -r a app.py .env")
    own.restore(saved.pk)
    assert (pages > 2, own.state()) == (True, before)


def test_a_full_disk_under_the_repository_stops_no_checkpoint(own, disks):
    own.sh("echo draft > draft")
    disks["repository"].fill()

    assert [each["path"] for each in own.turn("rm draft").changed_files] == ["draft"]
