from django_extensions.management.jobs import DailyJob

from agentic_site.import_export import daily_backups


class Job(DailyJob):
    help = "Makes today's backup, unless there is one, and deletes the oldest."

    @staticmethod
    def is_due() -> bool:
        return daily_backups.is_due()

    def execute(self) -> None:
        daily_backups.back_up_if_due()
