from tasks.admin import contents, records, tasks  # noqa: F401
