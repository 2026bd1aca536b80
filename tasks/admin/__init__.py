"""The admin of the tracker's models."""

from tasks.admin import contents, records, tasks  # noqa: F401
