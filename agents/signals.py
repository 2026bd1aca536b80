"""What this area announces."""

from django.dispatch import Signal

# Sent with `process`, inside the transaction that ends it.
process_ended = Signal()
# Sent with `worktree`, inside the transaction that stores it.
worktree_created = Signal()
