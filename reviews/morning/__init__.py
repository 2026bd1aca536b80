"""The morning review: one flow through all the work that waits to land."""
