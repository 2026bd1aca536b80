"""What the doctor says of sandboxes. It speaks of this machine."""

from collections.abc import Iterator

from django.utils.translation import gettext as _

from agents.models import Harness, Recipe
from agents.options import SANDBOX_BY_DEFAULT
from agents.sandbox import bubblewrap, inside
from agents.sandbox.choice import Choice
from agents.sandbox.launching import trouble_with


def default_trouble() -> tuple[str, str]:
    """With its remedy. Both are blank if all is well."""
    unconfined = _("Runs that allow everything have no sandbox, unless you chose one.")
    if not SANDBOX_BY_DEFAULT.get():
        return unconfined, _("Run: agentic settings set sandbox_by_default true")
    if cause := bubblewrap.trouble():
        remedy = _("Get bubblewrap working, or choose a container for each agent.")
        return _("%(fact)s Bubblewrap cannot be used. %(cause)s") % {"fact": unconfined, "cause": cause}, remedy
    if not inside.can_cut_off_sockets():
        cause = _("Bubblewrap works, but this kernel leaves abstract sockets, such as X11’s, within its reach.")
        return cause, _("Use Linux 6.12 or newer, with Landlock.")
    return "", ""


def missing_sandboxes() -> Iterator[tuple[str, str]]:
    """Each harness and repository whose choice cannot be had, with why."""
    recipes = Recipe.objects.exclude(sandbox="").select_related("repository")[:1000]
    owners: list[Harness | Recipe] = [*Harness.objects.exclude(sandbox=""), *recipes]
    for each in owners:
        if each.sandbox.strip() and (cause := trouble_with(Choice.parse(each.sandbox))):
            yield str(each), cause
