"""The setting that holds the one-click prompts."""

from django.utils.translation import gettext_lazy as _

from agents.context.saved_prompts import SEEDED, as_setting, parse_prompts
from tasks.lib.options import Option

AGENT_PROMPTS = Option("agent_prompts", parse_prompts, as_setting(SEEDED), _("The prompts"), "", page="")
