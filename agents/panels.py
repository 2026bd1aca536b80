"""Template contexts for the parts of a page that show agents, worktrees and runs."""

from django.db.models import Exists, F, OuterRef, Prefetch, Q

from agents.acp.policy import CHOOSABLE_POLICIES, Policy
from agents.context.prompts import Variables
from agents.harnesses.models import Assignment, Harness
from agents.harnesses.services import default_harness, default_policy, task_harness
from agents.processes.models import Process
from agents.runs.live.models import LiveAgent, LiveAgentQuerySet
from agents.runs.models import Run
from agents.runs.sessions.models import Session
from agents.runs.usage.totals import total
from agents.terminals.session_links import reopen_links
from agents.worktrees.models import Checkpoint
from tasks.models import Task


def harness_choices(task: Task | None = None, chosen: Harness | None = None) -> dict[str, object]:
    harnesses = list(Harness.objects.all())
    default = default_harness(harnesses)
    chosen = chosen or (task and task_harness(task)) or default
    return {
        "harnesses": [{"harness": harness, "policy": default_policy(harness)} for harness in harnesses],
        "has_agent": any(harness.is_available for harness in harnesses),
        "default_harness": default,
        "chosen_harness": chosen,
        "chosen_policy": chosen and default_policy(chosen),
        "policies": CHOOSABLE_POLICIES,
    }


def task_panels(task: Task) -> dict[str, object]:
    saved = Exists(Checkpoint.objects.filter(worktree=OuterRef("pk")))
    last_process = Prefetch(
        "processes",
        Process.objects.filter(kind__in=[Process.Kind.SETUP, Process.Kind.TEARDOWN]).defer("log")[:1],
        to_attr="last_process",
    )
    worktrees = (
        task.worktrees.filter(is_untrusted=False).select_related("repository__recipe").prefetch_related(last_process)
    )
    worktrees = worktrees.annotate(is_restorable=saved | ~Q(trash_path=""))[:50]
    sessions = task.sessions.reopenable().select_related("live_agent")[:20]
    chats = task.runs.chats().defer("prompt")
    refresh = task.runs.filter(kind__in=[Run.Kind.REFRESH_CONTEXT, Run.Kind.SUMMARIZE_SLACK]).defer("prompt").first()
    since = task.context_updated_at
    return {
        **_continuing(chats.select_related("session").last_sent_first().first(), harness_choices(task)),
        "worktrees": worktrees,
        "active_worktrees": [worktree for worktree in worktrees if not (worktree.removed_at or worktree.is_side)],
        "sessions": [{"session": session, "links": reopen_links(session)} for session in sessions],
        "processes": task.processes.filter(kind__in=Process.BY_HAND)
        .light()
        .order_by(F("ended_at").desc(nulls_first=True))[:8],
        "command_gates": task.gates.open().filter(detail__has_key="process_id"),
        "usage": total(task.runs.all()),
        "budget": Assignment.objects.filter(task=task).values_list("budget", flat=True).first(),
        "saved_prompts": Variables.of(task).offered(),
        "busy_agents": _busy_agents(session__task=task),
        "has_runs": chats.exists(),
        "active_run": chats.active().order_by("-status", "-goes_first", "pk").first(),
        "runs_since_summary": (chats.filter(ended_at__gt=since) if since else chats.exclude(ended_at=None)).count(),
        # An old failure stops mattering once the summary has been written since.
        "refresh": refresh if refresh and (not refresh.ended_at or not since or refresh.ended_at > since) else None,
    }


def chat_panels(session: Session) -> dict[str, object]:
    last_run = session.runs.defer("prompt").last_sent_first().first()
    return {
        **_continuing(last_run, harness_choices(chosen=session.harness)),
        "chat": session,
        "busy_agents": _busy_agents(session=session),
        "links": reopen_links(session),
        "active_run": session.runs.active().last(),
    }


def _busy_agents(**whose: Task | Session) -> LiveAgentQuerySet:
    return LiveAgent.objects.filter(**whose).with_commands().select_related("session__harness")


def _continuing(last_run: Run | None, choices: dict[str, object]) -> dict[str, object]:
    """Preset the composer as the last prompt left it, but never with a policy that allows everything."""
    if not last_run or last_run.session.harness != choices["chosen_harness"]:
        return choices
    policy = choices["chosen_policy"] if last_run.permissions in (Policy.AUTO, Policy.READ) else last_run.permissions
    return choices | {"chosen_policy": policy, "last_run": last_run}
