"""Tasks, gates, repositories, the timeline and provenance, and what every area shares."""

# Lets start-up tell this package from another of the same name.
IS_AGENTIC = True
