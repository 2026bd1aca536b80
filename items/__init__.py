"""The area for context that feeds a task: threads, issues, documents."""
