"""The doctor's findings on this machine's sandboxes."""

from collections.abc import Iterator

from django.utils.translation import gettext as _

from agents.confinement.launcher import trouble_with
from agents.confinement.policy import own_sandbox
from agents.harnesses.models import Harness
from agents.options import SANDBOX_BY_DEFAULT
from agents.sandbox import srt
from agents.sandbox.choice import SRT, Choice
from agents.worktrees.models import Recipe


def default_trouble() -> tuple[str, str]:
    """Return what is wrong with the default sandbox, and its remedy. Both are blank if all is well."""
    unconfined = _("Checks, setups and runs that allow everything have no sandbox, unless you chose one.")
    if not SANDBOX_BY_DEFAULT.get():
        return unconfined, _("Run: agentic settings set sandbox_by_default true")
    if not (cause := trouble_with(choice := own_sandbox())):
        return "", ""
    remedy = _("Get bubblewrap working, or choose a container for each agent.")
    if choice.kind == SRT:
        remedy = _("Run: %(command)s") % {"command": f"{srt.INSTALL} && brew install ripgrep"}
    facts = {"fact": unconfined, "name": choice, "cause": cause}
    return _("%(fact)s The sandbox “%(name)s” cannot be used. %(cause)s") % facts, remedy


def missing_sandboxes() -> Iterator[tuple[str, str]]:
    """Yield each harness and repository whose chosen sandbox cannot be used, with the reason."""
    recipes = Recipe.objects.exclude(sandbox="").select_related("repository")[:1000]
    owners: list[Harness | Recipe] = [*Harness.objects.exclude(sandbox=""), *recipes]
    for each in owners:
        if each.sandbox.strip() and (cause := trouble_with(Choice.parse(each.sandbox))):
            yield str(each), cause
