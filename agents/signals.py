"""What this area announces."""

from django.dispatch import Signal

# Sent with `process`, inside the transaction that ends it.
process_ended = Signal()
