"""Has the deliveries sent whose time has come, or whose message was lost."""

from agentic_site.notifications.deliveries import send_due
from agentic_site.notifications.models import Delivery
from tasks.lib.background import EACH_TURN, enqueue, every
from tasks.lib.locks import locked_if_free


@every(EACH_TURN)
def offer_due() -> None:
    if Delivery.objects.due().exists() or Delivery.objects.overdue().exists():
        with locked_if_free("deliveries") as is_idle:
            pass
        if is_idle:
            enqueue(send_due)
