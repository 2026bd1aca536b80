"""Has the deliveries sent whose time has come or whose message was lost, and the autopilot's summary."""

from agentic_site.notifications.deliveries import send_due
from agentic_site.notifications.models import Delivery
from agentic_site.notifications.night import sum_up
from agents.autopilot.models import Autopilot
from tasks.lib.background import EACH_TURN, Hosts, enqueue, every
from tasks.lib.locks import locked_if_free


@every(EACH_TURN)
def offer_due() -> None:
    if Delivery.objects.due().exists() or Delivery.objects.overdue().exists():
        with locked_if_free("deliveries") as is_idle:
            pass
        if is_idle:
            enqueue(send_due)


@every(5, on=Hosts.HOME)
def offer_summary() -> None:
    if Autopilot.objects.filter(owes_summary=True).exists():
        enqueue(sum_up)
