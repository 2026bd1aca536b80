"""Caches each agent's models, modes and commands. Every new session refreshes that, so one is seldom started to ask."""

import tempfile
from datetime import timedelta
from uuid import uuid4

from django.db import transaction
from django.utils import timezone
from django.utils.translation import gettext as _

from agents.acp import offers
from agents.acp.connection import RemoteError
from agents.harnesses.client import Client, GuardKilled
from agents.harnesses.models import Harness
from tasks.lib import provenance
from tasks.lib.errors import Refused, find
from tasks.lib.locks import locked
from tasks.services.timeline import record

FRESH_FOR = timedelta(days=1)
ERROR_FRESH_FOR = timedelta(minutes=5)
# A request waits for the answer, and can show no progress.
PATIENCE_SECONDS = 60


def is_stale(harness: Harness) -> bool:
    fresh_for = ERROR_FRESH_FOR if harness.offers.get("error") else FRESH_FOR
    return not harness.asked_at or harness.asked_at < timezone.now() - fresh_for


def offered_modes(harness: Harness) -> list[dict[str, str | bool]]:
    return [{**mode, "asks": harness.profile.asks_in(mode["value"])} for mode in harness.offers.get("modes", [])]


def ask_harness(harness: Harness, even_if_fresh: bool = False) -> bool:
    """Start the agent to see what it offers, and return whether that was needed. No prompt is sent."""
    provenance.require_person(_("Only a person can start an agent."))
    with locked(f"harness-{harness.pk}"):
        harness.asked_at, harness.offers = (stored := find(Harness, harness.pk)).asked_at, stored.offers
        if not even_if_fresh and not is_stale(harness):
            return False
        try:
            _ask(harness)
        except Refused as cause:
            _store(harness, {"error": str(cause)})
        record("harness_asked", _("Asked %(name)s for its models") % {"name": harness}, id=harness.pk)
    return True


def remember_offers(client: Client, is_new_session: bool) -> None:
    found: dict[str, object] = {} if client.commands is None else {"commands": client.commands}
    if is_new_session:  # A reopened one may be on a model that a run picked.
        found |= {"models": offers.choices(client.session, "model"), "modes": _modes(client), "error": ""}
        found["model"] = offers.current(client.session, "model")
    # An agent lists the efforts of its current model only, so they are learnt as models are used.
    known, model = client.harness.offers.get("efforts", {}), offers.current(client.config, "model")
    if known.get(model) != (efforts := offers.choices(client.config, offers.EFFORT)) and (efforts or known):
        found["efforts"] = known | {model: efforts}
    if found:
        _store(client.harness, found)


def _modes(client: Client) -> list[dict[str, str]]:
    """Return the modes to pick from. pi lists its efforts as modes too, and Codex keeps planning apart."""
    hidden = {client.asking_mode, *(each["value"] for each in offers.choices(client.session, offers.EFFORT))}
    modes = offers.choices(client.session, "mode")
    modes = [] if {each["value"] for each in modes} <= hidden else modes
    if option := client.profile.plan_option:
        modes += [each for each in offers.choices(client.session, option) if each["value"] == "plan"]
    return [each for each in modes if each["value"] != client.asking_mode]


def _ask(harness: Harness) -> None:
    with tempfile.TemporaryDirectory(ignore_cleanup_errors=True) as folder:
        client = Client(harness, folder, read_only=False, env={}, mark=f"offers-{uuid4().hex}")
        client.startup_seconds = PATIENCE_SECONDS
        try:
            client.initialize()
            client.new_session()
            client.settle(0.5)  # The commands follow the answer.
        except RemoteError as error:
            raise client.explain(error) from None
        except GuardKilled:
            raise Refused(_("%(name)s was killed before it had answered.") % {"name": harness}) from None
        finally:
            client.connection.close()
    remember_offers(client, is_new_session=True)


@transaction.atomic
def _store(harness: Harness, found: dict[str, object]) -> None:
    row = Harness.objects.filter(pk=harness.pk)
    harness.offers = (row.values_list("offers", flat=True).first() or {}) | found
    if "error" in found:
        harness.asked_at = timezone.now()
    row.update(offers=harness.offers, asked_at=harness.asked_at)
