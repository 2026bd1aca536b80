import os

from django.core.asgi import get_asgi_application

os.environ.setdefault("DJANGO_SETTINGS_MODULE", "agentic_site.settings")
http_application = get_asgi_application()

from channels.routing import ProtocolTypeRouter, URLRouter  # noqa: E402
from channels.sessions import SessionMiddlewareStack  # noqa: E402

from agentic_site.access.proxy import BehindProxy  # noqa: E402
from agentic_site.access.sockets import OwnerOnly  # noqa: E402
from agentic_site.access.throttle import SlowRefusals  # noqa: E402
from agentic_site.urls import websocket_urlpatterns  # noqa: E402

sockets = SessionMiddlewareStack(OwnerOnly(URLRouter(websocket_urlpatterns)))
application = BehindProxy(ProtocolTypeRouter({"http": SlowRefusals(http_application), "websocket": sockets}))
