from django_extensions.management.jobs import HourlyJob

from reviews.verification.kept_setups import tidy_up


class Job(HourlyJob):
    help = "Deletes the kept setups that are too old to be used."

    def execute(self) -> None:
        tidy_up()
