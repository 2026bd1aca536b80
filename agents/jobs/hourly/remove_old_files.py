from django_extensions.management.jobs import HourlyJob

from agents.plans.services import remove_old_copies
from agents.workflows.extensions.host_client import remove_old_exchanges


class Job(HourlyJob):
    help = "Deletes the old working folders of plans and extensions."

    def execute(self) -> None:
        remove_old_copies()
        remove_old_exchanges()
