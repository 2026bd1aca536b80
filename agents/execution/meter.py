"""Adds what the agent reports of tokens, cost and context to its run, as it comes. A missing cost is estimated."""

from decimal import Decimal

from django.db import transaction
from django.utils.translation import gettext as _

from agents.acp.payloads import count_at
from agents.acp.spend import Spend
from agents.harnesses.profiles import Profile
from agents.runs.models import Run, RunEvent
from agents.runs.sessions.models import Session
from agents.runs.transcript import Transcript
from agents.runs.usage.budgets import budget_over, tasks_over_budget, tokens_for
from agents.runs.usage.prices import estimate, has_price
from tasks.lib.json_types import JsonObject

COUNTERS = ("input_tokens", "cached_tokens", "output_tokens", "cost", "is_cost_estimated", "unpriced_tokens")


class Meter:
    def __init__(self, run: Run, profile: Profile, transcript: Transcript) -> None:
        self.run, self.profile, self.transcript = run, profile, transcript
        self.is_over_budget = False
        self._has_counted = self._has_told_cap = False
        # The run's counters without the provisional spends that have been added since.
        self._settled = self._counters()

    def begin(self, has_history: bool) -> None:
        run, session = self.run, self.run.session
        # What an attached session used before it came here is not this run's.
        is_unseen = session.is_attached and not session.readings
        self.profile.readings = [] if not has_history else None if is_unseen else list(session.readings)
        run.this_attempt().update(is_usage_partial=True)  # In case we are killed.
        if self.profile.counts_only_tokens:
            sizes = session.runs.exclude(context_used=None).values_list("context_used", flat=True)
            self.profile.context_used = (has_history and sizes.first()) or 0
            if budget_over(run) and not has_price(self.profile.priced_as(run.model_used)):
                self._tell_cap(run.model_used)

    def read_update(self, update: JsonObject) -> None:
        self.transcript.add(RunEvent.Type.USAGE, data=update, shown=False)
        if used := count_at(update, "used"):
            self.run.context_used = used
            self.transcript.note(context_used=used, context_size=count_at(update, "size"))
        self.profile.count_update(update)

    def end(self, answer: object, has_worked: bool) -> None:
        self.profile.count_answer(answer)
        self.collect()
        if self._has_counted or not has_worked:
            self.run.this_attempt().update(is_usage_partial=self.run.is_usage_partial)
        elif answer and self.run.cost is None and not self.run.unpriced_tokens and budget_over(self.run):
            words = _("The agent reported neither cost nor tokens, so this turn does not count against the budget.")
            self.transcript.add(RunEvent.Type.WARNING, words)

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
        self.is_over_budget = bool(tasks_over_budget([self.run.task_id]))

    def _add(self, spend: Spend) -> None:
        run = self.run
        if not spend.is_provisional:
            vars(run).update(self._settled)
        if spend.input is not None:
            run.input_tokens = (run.input_tokens or 0) + spend.input
            run.cached_tokens = (run.cached_tokens or 0) + spend.cached
            run.output_tokens = (run.output_tokens or 0) + spend.output
        if (cost := self._price(spend)) is not None:
            run.cost = (run.cost or 0) + cost
        dollars = None if cost is None else float(cost)
        data = {"input": spend.input, "cached": spend.cached, "output": spend.output, "cost": dollars}
        key = "provisional" if spend.is_provisional else "spent"
        self.transcript.add(RunEvent.Type.USAGE, data={key: data}, shown=False)
        self.transcript.note(**self._counters())
        if not spend.is_provisional:
            self._has_counted, self._settled = True, self._counters()

    def _price(self, spend: Spend) -> Decimal | None:
        """Return the agent's own cost, else our estimate. Note on the run which it is, or that there is none."""
        if spend.cost or spend.is_priced_apart or not spend.tokens:
            return spend.cost
        model = spend.model or self.run.model_used
        size = spend.input if spend.is_provisional else self.run.context_used
        if (cost := estimate(spend, self.profile.priced_as(model), size)) is not None:
            self.run.is_cost_estimated = True
            return cost
        self.run.unpriced_tokens += spend.tokens
        if not spend.is_provisional:
            self._tell_cap(model)
        return None

    def _tell_cap(self, model: str) -> None:
        if not self._has_told_cap and (budget := budget_over(self.run)):
            words = _(
                "No price is known for %(model)s, so the budget of $%(budget)s is a cap of %(tokens)s tokens. "
                "Settings has the rate."
            )
            facts = {"model": model or _("this model"), "budget": budget, "tokens": f"{tokens_for(budget):,}"}
            self.transcript.add(RunEvent.Type.WARNING, words % facts)
        self._has_told_cap = True

    def _counters(self) -> dict[str, object]:
        return {name: getattr(self.run, name) for name in COUNTERS}
