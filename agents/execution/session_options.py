"""Sets the config options that a run picks besides its model and mode, and sets them back for the next run."""

from django.utils.translation import gettext as _

from agents.acp import offers
from agents.harnesses.client import Client
from agents.runs.models import Run, RunEvent
from agents.runs.transcript import Transcript


def select_options(client: Client, run: Run, transcript: Transcript) -> None:
    """Select the run's effort and whether it plans. Call it after the model, on which the efforts depend."""
    efforts = _values(client, offers.EFFORT)
    if run.effort and not efforts:
        transcript.add(RunEvent.Type.WARNING, _("The agent offers no reasoning effort for this model, so none is set."))
    elif run.effort and run.effort.lower() not in map(str.lower, efforts):
        sentence = _("%(name)s has no effort “%(value)s” for this model; pick one of: %(values)s.")
        raise client.failure(sentence, value=run.effort, values=", ".join(efforts))
    _select(client, run, offers.EFFORT, next((each for each in efforts if each.lower() == run.effort.lower()), ""))
    if option := client.profile.plan_option:
        _select(client, run, option, "plan" if run.mode == "plan" else "")


def _select(client: Client, run: Run, kind: str, picked: str) -> None:
    now = offers.current(client.config, kind)
    if picked:
        run.session.defaults.setdefault(kind, now)
    value = picked or run.session.defaults.pop(kind, "")
    if value != now and value in _values(client, kind):
        client.select(kind, value)


def _values(client: Client, kind: str) -> list[str]:
    return [each["value"] for each in offers.choices(client.config, kind)]
