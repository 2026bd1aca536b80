from django.db import transaction
from django.utils.translation import gettext as _

from tasks.lib.errors import Invalid
from tasks.lib.options import OPTIONS, Option
from tasks.models import Override
from tasks.services.timeline import record


def describe_settings() -> dict[str, dict[str, str]]:
    defaults = {key: option.configured for key, option in OPTIONS.items()}
    stored = Override.objects.filter(key__in=[key for key, option in OPTIONS.items() if option.overridable])
    overrides = {override.key: override.value for override in stored}
    return {"effective": defaults | overrides, "overrides": overrides, "defaults": defaults}


def rows_on(page: str) -> list[dict[str, object]]:
    """Return the options of one Settings page, as `ui/_options.html` shows them."""
    values = describe_settings()
    return [
        {"option": option, "text": values["effective"][key], "is_stored": key in values["overrides"]}
        for key, option in sorted(OPTIONS.items(), key=lambda item: not item[1].overridable)
        if option.page == page
    ]


@transaction.atomic
def override_settings(values: dict[str, str]) -> None:
    for key, text in values.items():
        option = _overridable(key)
        option.check(text.strip(), option.label)
        Override.objects.update_or_create(key=key, defaults={"value": text.strip()})
        record("setting_changed", _("Changed the setting %(name)s") % {"name": option.label}, key=key)


@transaction.atomic
def reset_setting(key: str) -> None:
    option = _overridable(key)
    if Override.objects.filter(key=key).delete()[0]:
        record("setting_reset", _("Reset the setting %(name)s") % {"name": option.label}, key=key)


def _overridable(key: str) -> Option[object]:
    if key not in OPTIONS:
        raise Invalid(
            _("There is no setting “%(key)s”; the settings are %(keys)s.") % {"key": key, "keys": ", ".join(OPTIONS)}
        )
    if not OPTIONS[key].overridable:
        raise Invalid(_("Set %(name)s in the environment or in .env.") % {"name": OPTIONS[key].variable})
    return OPTIONS[key]
