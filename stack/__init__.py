"""The focus stack: the order in which the user works on their tasks."""
