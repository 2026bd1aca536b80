"""The area for reviewing, verifying and landing work."""
