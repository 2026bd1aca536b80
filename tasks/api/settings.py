from django.http import HttpRequest
from ninja import Router, Schema
from pydantic import RootModel

from tasks.services.settings import describe_settings, override_settings, reset_setting

router = Router(tags=["settings"])


class SettingsOut(Schema):
    effective: dict[str, str]
    overrides: dict[str, str]
    defaults: dict[str, str]


class SettingsIn(RootModel[dict[str, str | bool | int | None]]):
    pass


@router.get("/settings", response=SettingsOut)
def get_settings(request: HttpRequest) -> dict[str, dict[str, str]]:
    return describe_settings()


@router.patch("/settings", response=SettingsOut)
def update_settings(request: HttpRequest, body: SettingsIn) -> dict[str, dict[str, str]]:
    """Stores overrides, which win over the environment. A null is ignored."""
    override_settings({key: str(value) for key, value in body.root.items() if value is not None})
    return describe_settings()


@router.delete("/settings/{key}", response=SettingsOut)
def delete_override(request: HttpRequest, key: str) -> dict[str, dict[str, str]]:
    reset_setting(key)
    return describe_settings()
