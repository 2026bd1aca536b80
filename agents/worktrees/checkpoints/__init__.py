"""A folder's content at one moment: saving, keeping and restoring it."""
