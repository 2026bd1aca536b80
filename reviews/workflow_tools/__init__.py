"""This app's tools for workflows, and the comparison of a plan's prototypes."""
