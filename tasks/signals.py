"""What this area announces for the higher ones to react to."""

from django.dispatch import Signal

# Sent with `task`, outside any transaction, so a receiver may use git. Raising Refused keeps the task.
task_deleting = Signal()
# Sent with `task`, outside any transaction.
task_restored = Signal()
# Sent with `repository`. Raising Refused keeps it.
repository_removing = Signal()
# Sent with `gate`, inside the transaction that stores the answer. Raising Refused undoes the answer.
gate_answered = Signal()
