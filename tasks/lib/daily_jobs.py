"""The base class of daily housekeeping that must not be missed."""

from django_extensions.management.jobs import DailyJob


class DailyJobUntilDone(DailyJob):
    """A daily job that knows whether today's work is done, and is tried again each hour until it is."""

    @staticmethod
    def is_due() -> bool:
        raise NotImplementedError
