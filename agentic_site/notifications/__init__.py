"""Tells the person when something new needs them: in an open tab, and through apprise."""
