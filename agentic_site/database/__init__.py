"""The two databases, made to behave alike."""
