from tasks.admin import contents, records, tags, tasks  # noqa: F401
