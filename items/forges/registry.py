"""Finds the forge that a git remote or an item is on."""

from django.utils.module_loading import import_string
from django.utils.translation import gettext as _

from items.forges.base import Forge
from items.models import Item, Source
from tasks.lib.errors import Invalid

# By the source of their items. They are imported late, since every process loads this module and httpx is slow to load.
FORGES: dict[str, str] = {Source.GITHUB: "items.forges.github.GitHubForge"}


def forge_of_remote(remote_url: str) -> Forge | None:
    return next((forge for forge in map(_load, FORGES) if forge.project_of(remote_url)), None)


def forge_of(item: Item) -> Forge:
    if item.source not in FORGES:
        raise Invalid(_("%(title)s is no issue or pull request.") % {"title": item})
    return _load(item.source)


def _load(source: str) -> Forge:
    return import_string(FORGES[source])()
