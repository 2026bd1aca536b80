"""Housekeeping, as jobs for django-extensions. The server runs them, and so does `manage.py runjobs`."""
