"""A turn whose last checkpoint could not be saved."""

from pathlib import Path

from django.core.cache import cache
from django.utils import timezone
from django.utils.module_loading import import_string
from django_q.models import OrmQ

from agents.execution.periodic import offer_missing_checkpoints
from agents.worktrees.checkpoints.services import take_checkpoint
from tests.factories import RunFactory, SessionFactory


def test_it_is_saved_later_and_names_the_files(db, checkout):
    cache.clear()
    before = take_checkpoint(str(checkout), "before_turn", None, None)
    session = SessionFactory(cwd=str(checkout), checkout=str(checkout))
    run = RunFactory(session=session, before=before, status="succeeded", ended_at=timezone.now())
    Path(checkout, "menu.txt").write_text("Soup\n")
    OrmQ.objects.all().delete()

    offer_missing_checkpoints()
    offer_missing_checkpoints()

    (message,) = OrmQ.objects.all()
    import_string(message.func())(*message.args())
    run.refresh_from_db()
    assert [each["path"] for each in run.changed_files] == ["menu.txt"]
