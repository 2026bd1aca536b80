"""Adds what the agent reports of tokens, cost and context to its run, as it comes."""

from dataclasses import asdict

from django.db import transaction

from agents.acp.payloads import count_at
from agents.acp.spend import Spend
from agents.harnesses.profiles import Profile
from agents.runs.models import Run, RunEvent
from agents.runs.sessions.models import Session
from agents.runs.transcript import Transcript
from agents.runs.usage.budgets import tasks_over_budget
from tasks.lib.json_types import JsonObject

COUNTERS = ("input_tokens", "cached_tokens", "output_tokens", "cost")


class Meter:
    def __init__(self, run: Run, profile: Profile, transcript: Transcript) -> None:
        self.run, self.profile, self.transcript = run, profile, transcript
        self.is_over_budget = False
        self._has_counted = False

    def begin(self, has_history: bool) -> None:
        session = self.run.session
        # What an attached session used before it came here is not this run's.
        is_unseen = session.is_attached and not session.readings
        self.profile.readings = [] if not has_history else None if is_unseen else list(session.readings)
        self.run.this_attempt().update(is_usage_partial=True)  # In case we are killed.

    def read_update(self, update: JsonObject) -> None:
        self.transcript.add(RunEvent.Type.USAGE, data=update, shown=False)
        if used := count_at(update, "used"):
            self.transcript.note(context_used=used, context_size=count_at(update, "size"))
        self.profile.count_update(update)

    def end(self, answer: object, has_worked: bool) -> None:
        self.profile.count_answer(answer)
        self.collect()
        if self._has_counted or not has_worked:
            self.run.this_attempt().update(is_usage_partial=self.run.is_usage_partial)

    def collect(self) -> None:
        readings = self.profile.readings
        has_new_readings = readings is not None and readings != self.run.session.readings
        if not self.profile.spent and not has_new_readings:
            return
        while self.profile.spent:
            self._add(self.profile.spent.pop(0))
        with transaction.atomic():  # Together, so that a crash neither drops a cost nor counts it twice.
            self.transcript.flush()
            if has_new_readings:
                self.run.session.readings = readings
                Session.objects.filter(pk=self.run.session_id).update(readings=readings)
        self.is_over_budget = bool(self.run.cost and tasks_over_budget([self.run.task_id]))

    def _add(self, spend: Spend) -> None:
        run, self._has_counted = self.run, True
        if spend.input is not None:
            run.input_tokens = (run.input_tokens or 0) + spend.input
            run.cached_tokens = (run.cached_tokens or 0) + spend.cached
            run.output_tokens = (run.output_tokens or 0) + spend.output
        if spend.cost:
            run.cost = (run.cost or 0) + spend.cost
        data = asdict(spend) | {"cost": spend.cost and float(spend.cost)}
        self.transcript.add(RunEvent.Type.USAGE, data={"spent": data}, shown=False)
        self.transcript.note(**{name: getattr(run, name) for name in COUNTERS})
