"""Starts the train's driver when it may have something to do."""

import psutil
from django.core.cache import cache

from reviews.landing.models import Landing
from reviews.landing.train import driver
from reviews.landing.train.models import Trial
from reviews.landing.waiting import waiting_for_approval
from reviews.options import CHECK_AHEAD
from tasks.lib.background import EACH_TURN, LONG, Hosts, enqueue_long, every
from tasks.lib.locks import locked_if_free
from tasks.models import Event

LOOK_SECONDS = 10
# A base can move with no news in the timeline.
LOOK_ANYWAY_SECONDS = 300
IDLE_CPU_PERCENT = 60


@every(EACH_TURN, LONG, on=Hosts.HOME)
def drive_the_train() -> None:
    """Start the driver for queued landings, should the one that their first began have died."""
    if Landing.objects.in_line()[1:].exists() or Trial.objects.active().exists():
        _start()


@every(LOOK_SECONDS, LONG, on=Hosts.HOME)
def check_ahead() -> None:
    """Start the driver for work that waits for approval, once for each piece of news, since it reads all that work."""
    if (when := CHECK_AHEAD.get()) == "never" or (when == "idle" and not _is_machine_idle()):
        return
    if due := sum(map(driver.is_due, waiting_for_approval())):
        news = (Event.objects.newest_id(), due)
        if cache.get("train-seen") != news and _start(is_machine_idle=True):
            cache.set("train-seen", news, LOOK_ANYWAY_SECONDS)


def _is_machine_idle() -> bool:
    """Return whether the processor has had little to do since the last look, and no battery is being drained."""
    is_calm, battery = psutil.cpu_percent() <= IDLE_CPU_PERCENT, psutil.sensors_battery()
    return is_calm and not (battery and battery.power_plugged is False) and not driver.is_in_the_way()


def _start(is_machine_idle: bool = False) -> bool:
    with locked_if_free(driver.LOCK) as is_stopped:
        pass
    if is_stopped:
        enqueue_long(driver.drive, is_machine_idle)
    return is_stopped
