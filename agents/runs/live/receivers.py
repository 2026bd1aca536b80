"""Ends live agents whose session, task, folder or program is needed no more, or by something else."""

from django.dispatch import receiver

from agents import signals
from agents.processes.models import Process
from agents.runs.live.models import LiveAgent
from agents.runs.live.services import dismiss, end_now
from agents.runs.sessions.models import Session
from tasks import signals as task_signals


@receiver(signals.folder_needed)
def clear_folder(path: str, **kwargs: object) -> None:
    end_now(LiveAgent.objects.in_folder(path))


@receiver(signals.session_changed)
def end_with_session(session: Session, **kwargs: object) -> None:
    if session.is_hidden:
        dismiss(LiveAgent.objects.filter(session=session))


@receiver(task_signals.tasks_settled)
def end_with_task(task_ids: list[int], **kwargs: object) -> None:
    if LiveAgent.objects.exists():  # Every write comes by here.
        dismiss(LiveAgent.objects.filter(session__task__in=task_ids).exclude(session__task__resolution=""))


@receiver(signals.process_ended)
def end_after_update(process: Process, **kwargs: object) -> None:
    if process.kind == Process.Kind.UPDATE:
        dismiss(LiveAgent.objects.all())
