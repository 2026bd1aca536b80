import os

from django.core.asgi import get_asgi_application

os.environ.setdefault("DJANGO_SETTINGS_MODULE", "agentic_site.settings")
http_application = get_asgi_application()

from channels.routing import ProtocolTypeRouter, URLRouter  # noqa: E402
from channels.sessions import SessionMiddlewareStack  # noqa: E402

from agentic_site.access.sockets import OwnerOnly  # noqa: E402
from agentic_site.urls import websocket_urlpatterns  # noqa: E402

application = ProtocolTypeRouter(
    {"http": http_application, "websocket": SessionMiddlewareStack(OwnerOnly(URLRouter(websocket_urlpatterns)))}
)
