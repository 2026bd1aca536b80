from items.models.item import Item, ItemKey, Source
from items.models.links import Association, Filing, Participation
from items.models.upkeep import GitHubAccount, Hold, RefreshPass, SlackName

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
