"""The gates by which a job asks a person to widen its sandbox, and what their answers allow."""

from collections.abc import Iterable

from django.db import transaction
from django.db.models import Q
from django.utils.translation import gettext as _

from agents.processes.models import Process
from agents.runs.models import Run
from agents.sandbox.allowances import HOST, Allowance, allowances_in
from agents.worktrees.models import Recipe
from agents.worktrees.recipes import save_recipe
from tasks.lib import provenance
from tasks.lib.errors import find
from tasks.models import Gate, Repository
from tasks.models.gate import GateQuerySet
from tasks.services import gates


class Asker:
    """Asks a person to widen one job's sandbox. “Once” holds for a turn, a command, or a whole verification or landing.

    If that has ended, it holds for the next like it.
    """

    def __init__(self, job: Run | Process, repository_id: int | None) -> None:
        self.job, self.repository_id = job, repository_id
        part_of = job.part_of if isinstance(job, Process) else ""
        self._name = part_of or f"{job._meta.model_name}-{job.pk}"
        self._likes = "checks" if part_of else job.subject if isinstance(job, Process) else f"session {job.session_id}"

    def standing(self) -> list[Allowance]:
        if self.repository_id or self.job.task_id:
            return allowances_of(self.repository_id, self.job.task_id)
        return _remembered(self._gates.filter(detail__likes=self._likes))

    def allowed(self) -> list[Allowance]:
        if not self.job.pk:  # An agent that is started ahead of its run.
            return self.standing()
        is_left_over = Q(detail__used_by="", detail__likes=self._likes) & ~Q(detail__asked_by=self._name)
        approved = self._gates.filter(state=Gate.State.APPROVED, remember=False)
        for gate in (once := list(approved.filter(is_left_over | Q(detail__used_by=self._name)))):
            self.use(gate)
        return [*self.standing(), *(Allowance.parse(gate.detail["allowance"]) for gate in once)]

    @transaction.atomic
    def use(self, gate: Gate) -> None:
        Gate.objects.filter(pk=gate.pk).update(detail=gate.detail | {"used_by": self._name})

    @transaction.atomic
    def ask(self, wanted: Allowance, is_waiting: bool = False) -> Gate:
        """Return the gate about `wanted`, opening it if need be. A task has one open gate about each thing."""
        is_ours = Q(detail__asked_by=self._name) & ~Q(state=Gate.State.WITHDRAWN)
        if not (gate := self._gates.filter(is_ours | Q(state=Gate.State.OPEN), detail__allowance=str(wanted)).first()):
            detail: dict[str, object] = {"allowance": str(wanted), "reason": self._reason(wanted)}
            detail |= {"asked_by": self._name, "likes": self._likes, "used_by": "", "was_waited_for": is_waiting}
            detail |= {f"{self.job._meta.model_name}_id": self.job.pk, **scope_of(self.repository_id, self.job.task_id)}
            with provenance.acting(provenance.Provenance()):
                gate = gates.open_gate(Gate.Kind.ACCESS, wanted.question, self.job.task_id, detail)
        self.job.gates.add(gate)
        return gate

    def ask_for_all(self, wanted: Iterable[Allowance]) -> None:
        """Ask about each allowance that this job has not asked about yet."""
        asked = {gate.detail.get("allowance") for gate in self.job.gates.all()}
        for each in wanted:
            if str(each) not in asked:
                self.ask(each)

    def has_done_without(self, wanted: Allowance) -> bool:
        """Return whether a command has passed before although this was blocked, so that it need not wait."""
        same = {"detail__allowance": str(wanted), "detail__repository_id": self.repository_id or 0}
        return Gate.objects.filter(kind=Gate.Kind.ACCESS, detail__was_needless=True, **same).exists()

    @transaction.atomic
    def take_back(self, has_passed: bool) -> None:
        """Withdraw the questions of a command that passed or was stopped, unless another still waits on them."""
        assert isinstance(self.job, Process)
        others = Process.objects.active().exclude(pk=self.job.pk)
        asked = self._gates.open().filter(processes__command=self.job.command, runs=None).exclude(processes__in=others)
        for gate in asked.distinct():
            is_needless = has_passed and self.job.gates.filter(pk=gate.pk).exists()
            Gate.objects.filter(pk=gate.pk).update(detail=gate.detail | {"was_needless": is_needless})
            because = _("its command has passed") if has_passed else _("its command was stopped")
            gates.withdraw(Gate.objects.filter(pk=gate.pk), because)

    @property
    def _gates(self) -> GateQuerySet:
        own = Gate.objects.filter(kind=Gate.Kind.ACCESS, task=self.job.task_id)
        return own.filter(detail__repository_id=self.repository_id or 0)

    def _reason(self, wanted: Allowance) -> str:
        job = self.job
        who = _("The agent") if isinstance(job, Run) else f"{job.get_kind_display()} “{job.subject[:200]}”"
        if wanted.kind == HOST:
            return _("%(who)s tried to connect. It could send there whatever it can read.") % {"who": who}
        return _("%(who)s met an error, and this may be what it lacks.") % {"who": who}


def allowances_of(repository_id: int | None, task_id: int | None = None) -> list[Allowance]:
    """Return what always holds in a repository. Work outside any has what was allowed for its task."""
    if not repository_id:
        return _remembered(Gate.objects.filter(task=task_id or 0, detail__repository_id=0))
    text = Recipe.objects.filter(repository=repository_id).values_list("allowances", flat=True).first()
    return allowances_in(text or "")


def scope_of(repository_id: int | None, task_id: int | None) -> dict[str, object]:
    """Return the part of a gate's detail that says where its answer may hold always."""
    scope = "repository" if repository_id else "task" if task_id else "session"
    return {"repository_id": repository_id or 0, "remember": scope}


def _remembered(asked: GateQuerySet) -> list[Allowance]:
    lines = asked.filter(state=Gate.State.APPROVED, remember=True).values_list("detail__allowance", flat=True)
    return [Allowance.parse(line) for line in lines]


@transaction.atomic
def allow_always(repository_id: int, allowance: Allowance) -> None:
    repository = find(Repository, repository_id)
    if allowance not in allowances_of(repository_id):
        save_recipe(repository, allowances=f"{Recipe.of(repository).allowances}\n{allowance}")
