"""The gates by which a job asks a person to widen its sandbox, and what their answers allow."""

from collections.abc import Iterable

from django.db import transaction
from django.utils.translation import gettext as _

from agents.models import Process, Recipe, Run
from agents.sandbox.allowances import HOST, Allowance, allowances_in
from agents.worktrees.recipes import save_recipe
from tasks import provenance
from tasks.errors import find
from tasks.models import Gate, Repository
from tasks.models.gate import GateQuerySet
from tasks.services import gates


class Asker:
    """“Once” holds for the job that asked. If that has ended, it is for the next of that command or session."""

    def __init__(self, job: Run | Process, repository_id: int | None) -> None:
        self.job, self.repository_id = job, repository_id
        self._subject = job.subject if isinstance(job, Process) else f"session {job.session_id}"

    def standing(self) -> list[Allowance]:
        return allowances_of(self.repository_id)

    def allowed(self) -> list[Allowance]:
        once = list(self._gates.filter(state=Gate.State.APPROVED, detail__subject=self._subject, detail__is_used=False))
        for gate in once:
            self.use(gate)
        return [*self.standing(), *(Allowance.parse(gate.detail["allowance"]) for gate in once if not gate.remember)]

    @transaction.atomic
    def use(self, gate: Gate) -> None:
        Gate.objects.filter(pk=gate.pk).update(detail=gate.detail | {"is_used": True})

    @transaction.atomic
    def ask(self, wanted: Allowance, is_waiting: bool = False) -> Gate:
        """A task has one open question about each thing."""
        if not (gate := self._gates.open().filter(detail__allowance=str(wanted)).first()):
            detail = {
                "allowance": str(wanted),
                "subject": self._subject,
                "is_used": False,
                "reason": self._reason(wanted),
            }
            detail |= {"was_waited_for": is_waiting}
            detail |= {f"{self.job._meta.model_name}_id": self.job.pk, **for_repository(self.repository_id)}
            with provenance.acting(provenance.Provenance()):
                gate = gates.open_gate(Gate.Kind.ACCESS, wanted.question, self.job.task_id, detail)
        self.job.gates.add(gate)
        return gate

    def ask_for_all(self, wanted: Iterable[Allowance]) -> None:
        """After a failure. Nothing is asked twice."""
        asked = {gate.detail.get("allowance") for gate in self.job.gates.all()}
        for each in wanted:
            if str(each) not in asked:
                self.ask(each)

    def has_done_without(self, wanted: Allowance) -> bool:
        """This command has passed before although that was blocked, so it need not wait for an answer."""
        same = {"detail__allowance": str(wanted), "detail__repository_id": self.repository_id or 0}
        return Gate.objects.filter(kind=Gate.Kind.ACCESS, detail__was_needless=True, **same).exists()

    @transaction.atomic
    def take_back(self) -> None:
        """The command has passed. Another job may still wait on the same question."""
        others = Process.objects.active().exclude(pk=self.job.pk)
        for gate in self.job.gates.open().filter(kind=Gate.Kind.ACCESS, runs=None).exclude(processes__in=others):
            Gate.objects.filter(pk=gate.pk).update(detail=gate.detail | {"was_needless": True})
            gates.withdraw(Gate.objects.filter(pk=gate.pk), _("the command passed without it"))

    @property
    def _gates(self) -> GateQuerySet:
        own = Gate.objects.filter(kind=Gate.Kind.ACCESS, task=self.job.task_id)
        return own.filter(detail__repository_id=self.repository_id or 0)

    def _reason(self, wanted: Allowance) -> str:
        who = _("The agent") if isinstance(self.job, Run) else f"{self.job.get_kind_display()} “{self._subject[:200]}”"
        if wanted.kind == HOST:
            return _("%(who)s tried to connect. It could send there whatever it can read.") % {"who": who}
        return _("%(who)s met an error that names it.") % {"who": who}


def allowances_of(repository_id: int | None) -> list[Allowance]:
    text = Recipe.objects.filter(repository=repository_id or 0).values_list("allowances", flat=True).first()
    return allowances_in(text or "")


def for_repository(repository_id: int | None) -> dict[str, object]:
    """The part of a gate's detail that lets its answer hold always."""
    return {"repository_id": repository_id or 0} | ({"remember": "repository"} if repository_id else {})


@transaction.atomic
def allow_always(repository_id: int, allowance: Allowance) -> None:
    repository = find(Repository, repository_id)
    if allowance not in allowances_of(repository_id):
        save_recipe(repository, allowances=f"{Recipe.of(repository).allowances}\n{allowance}")
