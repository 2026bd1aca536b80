from typing import Any

from django.db import transaction

from agents.models import Run
from tasks.models import Gate
from tasks.services import gates


@transaction.atomic
def ask(run: Run, kind: str, title: str, detail: dict[str, Any]) -> Gate:
    """Open a gate that shows in the run's transcript."""
    gate = gates.open_gate(kind, title, run.task_id, {**detail, "run_id": run.pk})
    run.gates.add(gate)
    return gate
