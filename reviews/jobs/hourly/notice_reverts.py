from django_extensions.management.jobs import HourlyJob

from reviews.changes.reverts import notice_reverts


class Job(HourlyJob):
    help = "Finds the accepted changes that were reverted with git."

    def execute(self) -> None:
        notice_reverts()
