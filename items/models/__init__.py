from items.models.item import Item, ItemKey, Source
from items.models.links import Association, Filing, Participation
from items.models.upkeep import Hold, RefreshPass, SlackName

__all__ = ["Association", "Filing", "Hold", "Item", "ItemKey", "Participation", "RefreshPass", "SlackName", "Source"]
