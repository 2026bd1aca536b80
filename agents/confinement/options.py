"""The settings that widen every sandbox."""

from django.core.exceptions import ValidationError
from django.utils.translation import gettext_lazy as _

from agents.sandbox.allowances import HOST, Allowance
from agents.sandbox.choice import paths_in, validate_paths
from tasks.lib.options import Option


def hosts(text: str) -> list[str]:
    try:
        return [Allowance.parse(f"{HOST} {each}").value for each in text.replace(",", " ").split()]
    except ValidationError:
        raise ValueError(_("hosts such as *.example.com or localhost:5432, with commas between them")) from None


def paths(text: str) -> list[str]:
    try:
        validate_paths(text)
    except ValidationError:
        raise ValueError(_("full paths with “:” between them")) from None
    return paths_in(text)


SANDBOX_HOSTS = Option(
    "sandbox_hosts",
    hosts,
    "",
    _("Hosts that a sandbox may reach"),
    _("For every repository, such as: *.example.com, localhost:5432"),
)
SANDBOX_READABLE = Option(
    "sandbox_readable",
    paths,
    "",
    _("Readable in a sandbox"),
    _("A sandbox hides your home. Name what it should show, such as ~/.npmrc:~/datasets."),
)
SANDBOX_WRITABLE = Option(
    "sandbox_writable",
    paths,
    "",
    _("Writable in a sandbox"),
    _("Such as a build cache. What an agent puts there, you may later run outside the sandbox."),
)
