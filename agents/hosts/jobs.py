"""A run's turn and a check, when they take place on another host."""

import contextlib
from collections.abc import Iterator

from django.conf import settings
from django.utils.translation import gettext as _

from agents.hosts.copies import Copy
from agents.job_queue.lease import Lease
from agents.processes.models import Process
from agents.runs.models import Run, RunEvent
from agents.runs.transcript import Transcript
from agents.worktrees.commits import some_of
from agents.worktrees.folders import inner_repositories
from agents.worktrees.models import Worktree
from tasks.lib.errors import Refused


class TurnAway:
    """Begins and ends a turn in a copy of its worktree. The home takes the two checkpoints, of the worktree itself."""

    keeps_agents = False

    def __init__(self, run: Run, lease: Lease) -> None:
        self.copy = Copy(Worktree.objects.get(sessions=run.session), lease)

    def begin(self, run: Run, transcript: Transcript) -> None:
        copy, session = self.copy, run.session
        transcript.add(RunEvent.Type.INFO, _("Running on the host %(host)s.") % {"host": settings.HOST_NAME})
        transcript.flush()
        copy.send_leftovers(is_wanted=run.attempt > 1)
        if run.writes:
            copy.home.call("begin")
        copy.open()
        session.cwd, session.checkout, session.worktree = copy.moved(session.cwd), copy.path, copy.stand_in()
        run.moved_paths = {copy.worktree.path: copy.path}
        if run.writes:
            copy.keep_sending()

    def end(self, run: Run, transcript: Transcript) -> None:
        if run.writes:
            self.copy.send()
            self.copy.home.call("end")


@contextlib.contextmanager
def in_a_copy(process: Process, lease: Lease) -> Iterator[None]:
    """Run a check in the worktree's copy. What it changes goes home too, where it makes the result stale."""
    copy = Copy(Worktree.objects.get(processes=process), lease)
    copy.send_leftovers(is_wanted=False)
    facts = {"host": settings.HOST_NAME}
    if not copy.open():
        raise Refused(_("The worktree was edited while an agent works on %(host)s; verify after its turn.") % facts)
    if inner := inner_repositories(copy.path):
        cause = _("%(names)s is a repository of its own on %(host)s, whose files would not land; have it removed.")
        raise Refused(cause % {"names": some_of(inner), **facts})
    copy.make_ready_for_a_check()
    process.cwd, process.worktree = copy.moved(process.cwd), copy.stand_in()
    yield
    copy.send()
