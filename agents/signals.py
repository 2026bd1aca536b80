"""The signals by which a feature of `agents` tells higher features what has happened."""

from django.dispatch import Signal

# Sent with `process`, inside the transaction that ends it.
process_ended = Signal()
# Sent with `worktree`, inside the transaction that stores it.
worktree_created = Signal()
# Each is sent with `run`, inside the transaction.
run_queued, run_ended = Signal(), Signal()
# Sent with `task`, outside any transaction, before a workflow begins on top of other tasks. Raising Refused parks it.
workflow_starting = Signal()
# Sent with `enrollment`, `task` and the live `visits`, outside any transaction, each time the engine looks at them.
# A receiver that decides in the blockers' place returns a `Clearance`. One that moves a visit raises Overtaken.
workflow_advancing = Signal()
# Sent with `task_id`, inside the transaction: its workflow has another status, such as waiting or stopped.
workflow_status_changed = Signal()
# Sent with `task`, the `arguments` of `land` and a `detail` to add to, outside any transaction, before a gate whose
# approval lands the task. In the detail, `question` says how it lands, and `is_early` keeps the gate from opening yet.
landing_gate_opening = Signal()
# Sent with `visit`, inside the transaction: what a tool has started for it is to be stopped.
visit_abandoned = Signal()
# Sent with `session`, inside the transaction: it was attached, edited, removed, restored or moved.
session_changed = Signal()
# Sent with `process`, inside the transaction: it failed, and a person has allowed what its sandbox refused.
sandbox_widened = Signal()
# Sent with `process` and a `detail` to add to, outside any transaction, before a gate asks to run it with no sandbox.
consent_gate_opening = Signal()
# Sent with `worktree`, outside any transaction and lock, once its files are in place: it is new, or was restored.
worktree_checked_out = Signal()
# Sent with `worktree`, outside any transaction, before a clean-up removes it. Raising Refused keeps it.
worktree_cleaning_up = Signal()
# Sent with `process` before `sandbox_widened`. A receiver that goes on with the work itself returns True.
command_allowed = Signal()
# Sent with `worktree` and `is_restored`, under its lock, once its files are written. A receiver may return a warning.
worktree_filled = Signal()
# Sent with `path`, outside any transaction, before its files are restored or removed. Raising Refused stops that.
folder_needed = Signal()
# Sent with `checkpoint`, its `undo` and the `preview` of what was done, inside the transaction that records it.
checkpoint_restored = Signal()
# Sent with `task_id`, inside the transaction: a live agent has ended, or what it waits for has changed.
agent_settled = Signal()
# Sent with `autopilot` and `tasks`, a queryset of those that match it, maybe inside a transaction. A receiver returns
# a queryset of the ids of those that may start on top of their blockers' unlanded work.
stackable_wanted = Signal()
# Sent with `task_ids`. A receiver returns a dict: for a task's id, the ids of the unlanded tasks it stands directly on.
stacks_wanted = Signal()
# Sent with `task_ids`. A receiver returns a dict: for a task's id, when its work last reached a base branch.
landings_wanted = Signal()
# Sent with `task_ids`. A receiver returns a dict: for a task's id, the names of its open pull requests.
pull_requests_wanted = Signal()
# Sent with `task_ids`. A receiver returns a dict: for the id of a task that waits for approval, its place in the line.
landing_order_wanted = Signal()
# Sent with `harness`, inside the transaction: its runs are held back until a rate or usage limit has passed.
harness_held = Signal()
