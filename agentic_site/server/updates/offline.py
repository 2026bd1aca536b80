"""Carries out `agentic update` with no server, since an update may be what mends one that does not start."""

from django.conf import settings
from django.db import DatabaseError, connection

from agentic_site.client.cli.output import say
from agentic_site.client.http import Api, Failure
from agentic_site.config import home
from agentic_site.server.updates import services
from agentic_site.server.updates.installation import Installation
from agentic_site.server.updates.sources import source_of
from agentic_site.server.updates.upgrade import has_database, upgrade
from tasks.lib.errors import Refused
from tasks.lib.json_types import JsonObject


def update_app(api: Api, only_check: bool) -> JsonObject:
    source = source_of(Installation.running())
    news, found = services.look_at(source)
    app = services.describe_app(source) | found
    report = {"app": app, "harnesses": _harnesses(api)}
    if app["error"]:
        raise Failure(str(app["error"]), report)
    if news.newest and not only_check:
        say(f"Updating Agentic from {source.installed} to {news.newest}.")
        try:
            app |= upgrade(source, news) | {"status": "updated"}
        except (Refused, OSError) as cause:
            raise Failure(str(cause), report) from None
    return report


def _harnesses(api: Api) -> list[JsonObject]:
    """Check the agents' versions, through the server if one runs."""
    if not home.running_server() and not has_database(settings.DATA_DIR, settings.ENVIRONMENT):
        return []
    try:
        # What counts is the server's PATH.
        found = api.post("/updates/check", app=False) if home.running_server() else services.check(app=False)
    except (Failure, Refused, DatabaseError) as cause:
        say(f"The agents were not checked: {cause}")
        return []
    finally:
        connection.close()
    return found["harnesses"]
