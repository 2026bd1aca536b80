from agentic_site.import_export import daily_backups
from tasks.lib.daily_jobs import DailyJobUntilDone


class Job(DailyJobUntilDone):
    help = "Makes today's backup, unless there is one, and deletes the oldest."

    @staticmethod
    def is_due() -> bool:
        return daily_backups.is_due()

    def execute(self) -> None:
        daily_backups.back_up_if_due()
