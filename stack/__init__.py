"""The area for the focus stack."""
