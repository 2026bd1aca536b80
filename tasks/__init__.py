"""The tracker: tasks, people, gates, repositories and the timeline, with the helpers that every app shares."""

# Lets start-up tell this package from another of the same name.
IS_AGENTIC = True
