"""What happens when a process is stopped, cut off or ended."""

from django.utils.translation import gettext as _

from agents import signals
from agents.job_queue.kinds import JobKind
from agents.job_queue.services import finish_job
from agents.options import JOB_RETRIES
from agents.processes.models import Process
from tasks.lib import disk, provenance
from tasks.lib.errors import Refused
from tasks.models import Gate
from tasks.services import gates


class ProcessLifecycle(JobKind[Process]):
    """The hooks by which the job queue ends, recovers and stops a process."""

    model = Process
    large_fields = ("log",)

    def describe_end(self, job: Process) -> str:
        messages: dict[str, str] = {
            Process.Status.SUCCEEDED: _("%(kind)s finished"),
            Process.Status.FAILED: _("%(kind)s failed: %(cause)s"),
            Process.Status.CANCELLED: _("%(kind)s was stopped"),
        }
        return messages[job.status] % {"kind": job.get_kind_display(), "cause": job.error} if job.is_in_timeline else ""

    def after_finish(self, job: Process) -> None:
        gates.withdraw(job.gates.filter(kind=Gate.Kind.UNSANDBOXED), _("its command was stopped"))
        signals.process_ended.send(Process, process=job)

    def after_cut_off(self, job: Process) -> None:
        """Requeue a setup or a teardown, which is meant to be run again, and end any other command."""
        has_crashed = job.interrupt != Process.Interrupt.SHUTDOWN
        if job.interrupt == Process.Interrupt.CANCEL:
            finish_job(job, Process.Status.CANCELLED)
        elif job.kind in Process.STANDING_ALONE and not has_crashed:
            status = Process.Status.CANCELLED if job.kind in Process.OPEN_ENDED else Process.Status.FAILED
            finish_job(job, status, _("It ended with Agentic."))
        elif not job.is_of_recipe or (has_crashed and job.crashes >= JOB_RETRIES.get()):
            cause = disk.was_full_since(job.heartbeat_at) or _("Its worker died.")
            finish_job(job, Process.Status.FAILED, cause, crashes=job.crashes + 1)
        else:
            log = f"{job.log}\n[{_('Agentic was cut off here, and runs the command again.')}]\n"
            job.this_attempt().update(**job.as_requeued, crashes=job.crashes + has_crashed, log=log)

    def require_stoppable(self, job: Process) -> None:
        provenance.require_person(_("Only a person can stop a command."))
        if not job.is_active:
            raise Refused(_("Process %(id)s has already ended.") % {"id": job.pk})
