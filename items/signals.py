"""The signals that items send for higher apps to react to."""

from django.dispatch import Signal

# Sent with `item` and `has_news`, outside any transaction, once a fetch is stored and before it counts as ended.
item_fetched = Signal()
# Sent with `item`, in the transaction that links it to a task.
item_linked = Signal()
