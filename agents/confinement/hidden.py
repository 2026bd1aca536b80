"""Tells in a run what its sandbox keeps from the agent's own set-up, and offers to allow that."""

from pathlib import Path

from django.db import transaction
from django.utils.translation import gettext as _

from agents.confinement.agent_extras import imports_of, needs_of
from agents.confinement.gates import Asker
from agents.confinement.launcher import Confined
from agents.harnesses.client import Client
from agents.runs.models import Entry, Run, RunEvent
from agents.runs.transcript import Transcript
from agents.sandbox import machine
from agents.sandbox.allowances import HOST, READ, Allowance
from agents.sandbox.view import real
from tasks.models import Gate

MOST_NAMED = 10


def name_what_is_hidden(run: Run, client: Client, transcript: Transcript) -> None:
    """Warn of each hidden thing that the agent's set-up needs, once in a session."""
    if not isinstance(agent := client.agent, Confined) or not run.writes:
        return
    env, own = agent.access.env, client.profile.files.instructions
    needs = needs_of(client.harness, env)
    if own:  # An agent can write these, so what they import is never shown unasked.
        needs += imports_of([Path(client.cwd, own)], machine.places_in(env)["HOME"], env)
    told = Entry.objects.filter(run__session=run.session_id, type=RunEvent.Type.WARNING)
    for need in [each for each in needs if _is_hidden(each.allowance, agent)][:MOST_NAMED]:
        wanted = Allowance(READ, str(real(need.allowance.value))) if need.allowance.kind == READ else need.allowance
        reason = transcript.mask.text(_("“%(name)s” needs this.") % {"name": need.owner})
        if not told.filter(text=(sentence := transcript.mask.text(f"{wanted.as_refused} {reason}"))).exists():
            transcript.add(RunEvent.Type.WARNING, sentence)
            # The proxy asks about a host, when the agent connects.
            can_be_offered = (
                machine.can_be_shown(Path(wanted.value), env) if wanted.kind == READ else wanted.kind != HOST
            )
            if can_be_offered and agent.access.asker:
                _offer_once(agent.access.asker, wanted, reason)


def _is_hidden(wanted: Allowance, agent: Confined) -> bool:
    if wanted.kind == READ:
        return agent.view.hides(real(wanted.value))
    if wanted.kind == HOST:
        host, port = wanted.host_and_port
        return bool(agent.proxy) and not agent.access.allows(host, int(port or 443))
    return wanted.value in agent.access.withheld


@transaction.atomic
def _offer_once(asker: Asker, wanted: Allowance, reason: str) -> None:
    """Open a gate, unless the repository has one about this already, or a person has said no to one."""
    same = {"detail__allowance": str(wanted), "detail__repository_id": asker.repository_id or 0}
    if not Gate.objects.filter(
        state__in=(Gate.State.OPEN, Gate.State.REJECTED), kind=Gate.Kind.ACCESS, **same
    ).exists():
        gate = asker.ask(wanted)
        warning = _("Every command in the sandbox would have it too.")
        Gate.objects.filter(pk=gate.pk).update(detail=gate.detail | {"reason": f"{reason} {warning}"})
