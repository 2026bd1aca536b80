"""The signals that the tracker sends for higher apps to react to."""

from django.dispatch import Signal

# Sent with `task`, outside any transaction, so a receiver may use git. Raising Refused keeps the task.
task_deleting = Signal()
# Sent with `task`, outside any transaction.
task_restored = Signal()
# Sent with `repository`. Raising Refused keeps it.
repository_removing = Signal()
# Sent with `gate`, inside the transaction that stores the answer. Raising Refused undoes the answer.
gate_answered = Signal()
# Sent with `task_ids`, inside the transaction, once their status is up to date.
tasks_settled = Signal()
# Sent with `source` and `target`, inside the transaction. Raising Refused stops the merge.
tasks_merging = Signal()
# Sent with `survivor` and `source`, inside the transaction.
people_merged = Signal()
# Sent with `person`, inside the transaction that undoes their removal or merge.
person_restored = Signal()
# Sent with `task`, outside any transaction, before its checks are looked at for an approval or for Done.
task_approving = Signal()
# Sent with `task_ids`, inside the transaction, when the repositories whose checks count for them may have changed.
repositories_changed = Signal()
# Sent with `task` and `repository_ids`, inside the transaction: it has gained these by a link or a group.
repositories_added = Signal()
