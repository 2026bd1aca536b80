from datetime import datetime
from typing import Annotated

from django.db.models import Prefetch, QuerySet
from ninja import Field, Schema
from pydantic import BeforeValidator

from items.models import Association, Item, Participation, Source
from items.refresh.queue import wait_for
from items.services.items import find_item
from tasks.lib.json_types import JsonObject
from tasks.lib.web.api import Body

NullIfBlank = Annotated[str | None, BeforeValidator(lambda text: text or None)]


class Waiting(Schema):
    # Seconds to wait for the fetch. If it has not ended by then, `is_fetching` is true.
    wait: int = Field(60, ge=0, le=600)

    def for_item(self, item: Item) -> Item:
        wait_for(item, self.wait)
        return find_item(item.pk)


class ItemHeadOut(Schema):
    id: int
    source: str
    kind: str
    title: str
    title_custom: bool
    url: NullIfBlank
    external_id: NullIfBlank
    state: str
    is_fetching: bool = Field(alias="is_pending")
    progress: str
    fetched_at: datetime | None
    fetch_error: NullIfBlank
    created_at: datetime
    updated_at: datetime

    @staticmethod
    def resolve_title_custom(item: Item) -> bool:
        return bool(item.custom_title)


class ItemRowOut(ItemHeadOut):
    metadata_json: JsonObject = Field(alias="metadata")
    task_ids: list[int]
    person_ids: list[int]

    @staticmethod
    def resolve_task_ids(item: Item) -> list[int]:
        return [each.task_id for each in (item.links if hasattr(item, "links") else item.associations.live())]

    @staticmethod
    def resolve_person_ids(item: Item) -> list[int]:
        return [each.person_id for each in (item.people if hasattr(item, "people") else item.participations.live())]

    @staticmethod
    def with_links(items: QuerySet[Item]) -> QuerySet[Item]:
        return items.prefetch_related(
            Prefetch("associations", Association.objects.live().only("task", "item"), "links"),
            Prefetch("participations", Participation.objects.live(), "people"),
        )


class ItemOut(ItemRowOut):
    content: str
    messages: list[dict[str, str]]

    @staticmethod
    def resolve_content(item: Item) -> str:
        return item.text if item.source == Source.SLACK else item.content


class LinkedItemOut(Schema):
    id: int
    note: str
    created_at: datetime
    item: ItemHeadOut


class AssociationOut(LinkedItemOut):
    item: ItemOut


class ItemChanges(Body):
    title: str = ""
    content: str = ""
    kind: str = ""
    metadata_json: JsonObject = {}

    def given(self) -> JsonObject:
        return {name.removesuffix("_json"): value for name, value in super().given().items()}


class ItemIn(ItemChanges):
    # Anything that was pasted: a link, a file's path, or a note.
    url: str = ""
    # In place of `url`: owner/repository#number.
    external_id: str = ""
    # The source is inferred. Give “note” to keep a link as text.
    source: str = ""
    fetch: bool = True

    def given(self) -> JsonObject:
        fields = super().given()
        fields.pop("external_id", None)
        return fields | {"url": self.url or self.external_id}
