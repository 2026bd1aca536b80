"""The same checks for every websocket, before it reaches a consumer."""

from typing import Any

from channels.security.websocket import WebsocketDenier
from django.conf import settings
from django.http.request import split_domain_port, validate_host

from agentic_site.access import identity
from tasks.provenance import Client
from tasks.web.streams import read


class OwnerOnly:
    def __init__(self, application: Any) -> None:
        self.application = application

    async def __call__(self, scope: dict[str, Any], receive: Any, send: Any) -> None:
        headers = {name.decode("latin-1").lower(): value.decode("latin-1") for name, value in scope["headers"]}
        is_ours = validate_host(split_domain_port(headers.get("host", ""))[0], settings.ALLOWED_HOSTS)
        who = None
        if is_ours and not identity.is_foreign_origin(headers):
            who = await read(identity.identify, headers, scope["session"], Client.WEB)
        application = self.application if who and not who.is_agent else WebsocketDenier.as_asgi()
        await application(scope, receive, send)
