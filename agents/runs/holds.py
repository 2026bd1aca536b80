"""Holds back all runs of a harness until its provider's rate or usage limit has passed."""

from datetime import timedelta

from django.db import transaction
from django.db.models import Q
from django.utils import timezone
from django.utils.translation import gettext as _

from agents import signals
from agents.acp.limits import Limit
from agents.harnesses.models import Harness
from agents.job_queue import dispatcher
from agents.job_queue.services import finish_job
from agents.runs import lifecycle
from agents.runs.models import Run
from tasks.lib import provenance
from tasks.lib.text import storable
from tasks.services.timeline import record

FIRST_WAIT = 30
LONGEST_GUESS = 1800
LONGEST_WAIT = 32 * 24 * 3600
MOST_WAITS = 20


@transaction.atomic
def wait_out(run: Run, limit: Limit, has_worked: bool) -> None:
    harness = Harness.objects.get(pk=run.session.harness_id)
    reason = storable(" ".join(limit.reason.split()))[:500]
    waits = 0 if has_worked else run.limit_waits
    if waits >= MOST_WAITS:
        cause = _("%(name)s was still limited after %(count)s waits (%(reason)s); check your plan, then retry.")
        finish_job(run, Run.Status.FAILED, cause % {"name": harness, "count": waits, "reason": reason})
        return
    now = timezone.now()
    named = (limit.resets_at or 0) - now.timestamp()
    guess = min(FIRST_WAIT * 2**waits, LONGEST_GUESS)
    # A provider that keeps naming short waits and keeps refusing is not believed for long.
    seconds = guess if named <= 0 else min(named, LONGEST_WAIT) if waits < 3 else min(max(named, guess), LONGEST_WAIT)
    until = max(now + timedelta(seconds=seconds), harness.held_until or now)
    Harness.objects.filter(pk=harness.pk).update(held_until=until, held_because=reason)
    because = _("%(name)s met a rate or usage limit, and goes on at %(time)s: %(reason)s")
    facts = {"name": harness, "time": f"{timezone.localtime(until):%Y-%m-%d %H:%M:%S}", "reason": reason}
    lifecycle.requeue(run, because % facts, limit_waits=waits + 1)
    signals.harness_held.send(Harness, harness=harness)


def is_held_for(span: timedelta) -> Q:
    """Match queued runs that a limit holds back for longer than `span` from now."""
    return Q(status=Run.Status.QUEUED, session__harness__held_until__gt=timezone.now() + span)


@transaction.atomic
def release(harness: Harness) -> None:
    """Stop waiting for the harness's limit, as after changing the plan or the key."""
    provenance.require_person(_("Only a person can end a wait."))
    Harness.objects.filter(pk=harness.pk).update(held_until=None, held_because="")
    record("harness_released", _("Stopped waiting for the limit of %(name)s") % {"name": harness}, id=harness.pk)
    dispatcher.dispatch()
