import json
from dataclasses import dataclass, field
from pathlib import Path
from typing import Any

from django.utils.translation import gettext_lazy as _
from django_stubs_ext import StrOrPromise

from tasks.errors import Invalid

ASSETS = Path(__file__).with_name("assets")


@dataclass
class Launch:
    args: list[str] = field(default_factory=list)
    env: dict[str, str] = field(default_factory=dict)
    # The session mode in which the agent asks. It is set again whenever a session is reopened.
    mode: str = ""
    session_meta: dict[str, Any] = field(default_factory=dict)


class Profile:
    """Any ACP agent. A run has an instance of its own, which may remember what the agent said."""

    program = ""
    install = ""
    login = ""
    # What a permission policy cannot hold this agent to.
    caveat: StrOrPromise = _("Agentic cannot make this agent ask, so the policy covers only what it asks by itself.")

    def __init__(self) -> None:
        # Set when the agent reports a provider's error as if the turn had ended well.
        self.failure = ""

    def launch(self, read_only: bool, env: dict[str, str], cwd: str) -> Launch:
        """What to add so that the agent asks, or can only read. The user's own config is never edited."""
        return Launch()

    def requested_call(self, call: dict[str, Any]) -> dict[str, Any]:
        """The tool call of a permission request, in ACP's usual shape."""
        return call

    def intercept(self, update: dict[str, Any]) -> bool:
        """Note what a session update reports on the side. True keeps it out of the transcript."""
        return False


def inline_config(env: dict[str, str], variable: str) -> dict[str, Any]:
    """Config that the user passes in a variable which we need too."""
    try:
        return dict(json.loads(env.get(variable) or "{}"))
    except (ValueError, TypeError):
        raise Invalid(_("%(name)s is not a JSON object; mend or unset it.") % {"name": variable}) from None
