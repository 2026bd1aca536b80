"""Exports everything as JSON, and the tasks as Markdown, CSV or one file each."""
