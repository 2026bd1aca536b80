"""What happens when a live agent is started ahead of its prompt, is stopped, or ends."""

from django.db.models import QuerySet
from django.utils.translation import gettext as _

from agents import signals
from agents.job_queue.kinds import JobKind
from agents.job_queue.services import finish_job
from agents.runs.live.models import LiveAgent
from agents.runs.models import Run
from agents.runs.sessions.models import Session
from tasks.lib import doorbell, provenance
from tasks.lib.errors import Refused


class LiveAgentLifecycle(JobKind[LiveAgent]):
    """The hooks by which the job queue ends, recovers and stops a live agent."""

    model = LiveAgent

    def startable(self) -> QuerySet[LiveAgent]:
        return LiveAgent.objects.queued().exclude(session__worktree__needs_setup=True)

    def describe_end(self, job: LiveAgent) -> str:
        if not job.commands:
            return ""
        return _("%(name)s has ended, and with it %(commands)s") % {"name": job, "commands": job.command_names}

    def after_finish(self, job: LiveAgent) -> None:
        signals.agent_settled.send(LiveAgent, task_id=job.task_id)
        # A run that was offered to this agent now needs a worker.
        Run.objects.queued().filter(session=job.session_id).update(offered_at=None)
        doorbell.remove(job.doorbell)
        LiveAgent.objects.filter(pk=job.pk).delete()
        unused = Session.objects.filter(pk=job.session_id, is_hidden=True, is_attached=False, external_id="", runs=None)
        unused.delete()

    def after_cut_off(self, job: LiveAgent) -> None:
        finish_job(job, LiveAgent.Status.FAILED)

    def require_stoppable(self, job: LiveAgent) -> None:
        provenance.require_person(_("Only a person can stop an agent."))
        if job.state == "working":
            raise Refused(_("%(name)s is in the middle of a turn; stop run %(id)s.") % {"name": job, "id": job.run_id})

    def ask_to_stop(self, job: LiveAgent) -> bool:
        self.alert(job)
        return super().ask_to_stop(job)

    def alert(self, job: LiveAgent) -> None:
        doorbell.ring(job.doorbell)
