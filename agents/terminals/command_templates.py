"""Choosing and editing command templates."""

import os
import shutil
from collections.abc import Sequence

from django.db import transaction
from django.db.models import Max, QuerySet
from django.utils import timezone
from django.utils.translation import gettext as _

from agents.terminals.arguments import words_of
from agents.terminals.models import CommandTemplate
from tasks.lib import provenance
from tasks.lib.errors import Invalid, Refused, find, validate
from tasks.parsing.choices import one_of
from tasks.services.timeline import record

Intent = CommandTemplate.Intent
# What a template is for nothing without.
NEEDS = {Intent.RESUME: "session_id", Intent.BATCH: "prompt", Intent.RELAY: "handoff_"}


def usable(intent: str) -> QuerySet[CommandTemplate]:
    """Return the enabled templates of an intent, the defaults first."""
    return CommandTemplate.objects.filter(intent=intent, is_enabled=True).order_by("-is_default", "position", "pk")


def program_of(template: CommandTemplate) -> str:
    return os.path.expanduser(words_of(template.command)[0])


def is_installed(template: CommandTemplate) -> bool:
    return bool(shutil.which(program_of(template)))


def choose(intent: str, provider: str = "", template_id: int | None = None) -> CommandTemplate:
    """Return the template that is named, else the provider's default, else the first whose program is installed."""
    if template_id:
        if (template := find(CommandTemplate, template_id)).intent != intent or not template.is_enabled:
            raise Invalid(_("“%(name)s” is no enabled %(intent)s template.") % {"name": template, "intent": intent})
        return template
    if provider and (own := usable(intent).filter(provider=provider.strip().lower()).first()):
        return own
    if provider:
        facts = {"provider": provider, "intent": intent}
        raise Refused(_("“%(provider)s” has no enabled %(intent)s template; add one in Settings.") % facts)
    if installed := next(filter(is_installed, usable(intent)), None):
        return installed
    raise Refused(_("No program of a %(intent)s template is installed; see Settings → Commands.") % {"intent": intent})


@transaction.atomic
def save_template(template: CommandTemplate, **fields: object) -> CommandTemplate:
    provenance.require_person(_("Only a person can change a command template."))
    for name, value in fields.items():
        setattr(template, name, value.strip() if isinstance(value, str) else value)
    template.provider = template.provider.lower()
    template.intent = one_of(Intent.values, template.intent, _("Intent"))
    validate(template)
    if (needed := NEEDS.get(Intent(template.intent), "")) and "{{" + needed not in " ".join(words_of(template.command)):
        facts = {"intent": template.intent, "name": needed.replace("handoff_", "handoff_markdown")}
        raise Invalid(_("A %(intent)s template needs {{%(name)s}}.") % facts)
    words_of(template.command)
    template.is_default &= template.is_enabled and not template.removed_at
    if template.is_default:
        CommandTemplate.with_removed.filter(provider=template.provider, intent=template.intent).update(is_default=False)
    if not template.pk:
        template.position = CommandTemplate.objects.aggregate(last=Max("position", default=0))["last"] + 1
    template.save()
    message = (
        _("Removed the command template %(name)s") if template.removed_at else _("Saved the command template %(name)s")
    )
    record("template_saved", message % {"name": template}, template_id=template.pk)
    return template


def remove_template(template: CommandTemplate, undo: bool = False) -> CommandTemplate:
    return save_template(template, removed_at=None if undo else timezone.now())


@transaction.atomic
def reorder(ids: Sequence[int]) -> None:
    """Put these templates in the given order, in the places that they have. The others stay."""
    provenance.require_person(_("Only a person can change a command template."))
    templates = [find(CommandTemplate, pk) for pk in dict.fromkeys(ids)]
    for template, position in zip(templates, sorted(each.position for each in templates), strict=True):
        template.position = position
    CommandTemplate.objects.bulk_update(templates, ["position"])
    record("templates_reordered", _("Reordered the command templates"))
