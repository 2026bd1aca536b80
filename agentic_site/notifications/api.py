from datetime import datetime

from django.http import HttpRequest, HttpResponse
from ninja import Field, Query, Router, Schema, Status

from agentic_site.notifications import services
from agentic_site.notifications.models import Channel, Delivery, Notification
from tasks.lib.errors import find
from tasks.lib.web.api import Paging

router = Router(tags=["notifications"])


class ChannelIn(Schema):
    url: str
    label: str = ""


class ChannelOut(Schema):
    id: int
    label: str
    created_at: datetime


class DeliveryOut(Schema):
    id: int
    channel_id: int
    channel: str = Field(alias="channel.label")
    state: str
    tries: int
    error: str


class NotificationOut(Schema):
    id: int
    kind: str
    title: str
    body: str
    path: str
    created_at: datetime
    deliveries: list[DeliveryOut]


@router.get("/notifications", response=list[NotificationOut])
def list_notifications(request: HttpRequest, response: HttpResponse, paging: Query[Paging]) -> list[Notification]:
    """Lists the notifications of the last 30 days, newest first."""
    return paging.of(services.history(), request, response)


@router.post("/notifications/test", response=NotificationOut)
def send_test_notification(request: HttpRequest, channel_id: int | None = None) -> Notification:
    """Sends a test to every channel, or to one, and answers once each has been tried."""
    return services.send_test(None if channel_id is None else find(services.channels(), channel_id))


@router.post("/deliveries/{int:delivery_id}/resend", response=DeliveryOut)
def resend_delivery(request: HttpRequest, delivery_id: int) -> Delivery:
    return services.send_again(find(Delivery, delivery_id))


@router.get("/channels", response=list[ChannelOut])
def list_channels(request: HttpRequest, response: HttpResponse, paging: Query[Paging]) -> list[Channel]:
    """Lists the notification channels. Their URLs are secrets, and are never given out."""
    return paging.of(services.channels(), request, response)


@router.post("/channels", response={201: ChannelOut})
def add_channel(request: HttpRequest, body: ChannelIn) -> Status[Channel]:
    """Adds a channel. `url` is an apprise URL."""
    return Status(201, services.add_channel(body.url, body.label))


@router.delete("/channels/{int:channel_id}", response={204: None})
def remove_channel(request: HttpRequest, channel_id: int) -> Status[None]:
    services.remove_channel(find(services.channels(), channel_id))
    return Status(204, None)
