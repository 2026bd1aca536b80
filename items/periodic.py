"""Keeps items refreshed, also across the machine's sleep."""

from datetime import timedelta

from items.refresh import passes
from tasks.lib.background import EACH_TURN, SHORT, TURN_SECONDS, every
from tasks.lib.pauses import PauseDetector

_clock = PauseDetector(timedelta(seconds=3 * TURN_SECONDS[SHORT]))


@every(EACH_TURN)
def offer_refreshes() -> None:
    if pause := _clock.look():  # First, or the fetches under way would be offered again.
        passes.prolong_leases(pause)
    passes.offer_due()
