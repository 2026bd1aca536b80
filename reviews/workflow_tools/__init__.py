"""This area's part in workflows and plans."""
