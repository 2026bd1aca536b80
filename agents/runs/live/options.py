"""The settings of agents that stay up between turns."""

from django.utils.translation import gettext_lazy as _

from agents.options import WEEK
from tasks.lib.options import Option, switch, whole_number

AGENT_IDLE_TIMEOUT = Option(
    "agent_idle_timeout",
    whole_number(0, WEEK),
    "1800",
    _("Idle time of an agent"),
    _("Seconds an agent stays up after its turn. With 0 it ends with each turn, and so do its background commands."),
)
IDLE_AGENTS = Option(
    "idle_agents", whole_number(1, 256), "6", _("Idle agents"), _("With more, those that have idled longest are ended.")
)
IDLE_AGENT_MEMORY = Option(
    "idle_agent_memory",
    whole_number(1, 1024 * 1024),
    "4096",
    _("Memory of idle agents"),
    _("In MiB, for all of them and their background commands together."),
)
BACKGROUND_WAIT = Option(
    "background_wait",
    whole_number(1, WEEK),
    "3600",
    _("Wait for a background command"),
    _("Seconds for which a workflow, Verify, Land and Restore wait for a command that its agent waits for."),
)
WARM_HARNESS_SESSION = Option(
    "warm_harness_session",
    switch,
    "true",
    _("Start the agent while you type"),
    _("The task’s worktree is made and set up then too."),
)
