"""Items: the context that feeds a task, such as threads, issues and documents."""
