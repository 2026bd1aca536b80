from items.models.caches import GitHubAccount, Hold, RefreshPass, SlackName
from items.models.item import Item, ItemKey, Source
from items.models.links import Association, Filing, Participation

__all__ = [
    "Association",
    "Filing",
    "GitHubAccount",
    "Hold",
    "Item",
    "ItemKey",
    "Participation",
    "RefreshPass",
    "SlackName",
    "Source",
]
