"""The kinds of workflow step, a class for each."""
