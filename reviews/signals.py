"""The signals that verifications and landings send."""

from django.dispatch import Signal

# Sent with `task`, inside the transaction, when its checks have passed.
task_verified = Signal()
# Sent with `task`, `item` and `worktree`, inside the transaction that links the pull request.
pull_request_opened = Signal()
# Sent with `landing` and `parts`, outside any transaction, so a receiver may ask git. It may return a function,
# which is called in the transaction that ends the landing.
work_landed = Signal()
# Sent with `landing`, inside the transaction that ends its revert.
landing_reverted = Signal()
# Sent with `task`, inside the transaction that sends a pull request's feedback to its agent.
feedback_sent = Signal()
