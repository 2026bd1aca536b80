"""From a goal to a graph of tasks."""
