"""The base of the profiles, which hold what is particular to one agent."""

import glob
import json
import os
from dataclasses import dataclass, field, replace
from decimal import Decimal
from pathlib import Path

from django.utils.translation import gettext_lazy as _

from agents.acp.activity import Activity
from agents.acp.limits import Limit
from agents.acp.payloads import count_at, dicts_at, dig, text_at
from agents.acp.spend import Spend, dollars_at, total_at
from tasks.lib.errors import Invalid
from tasks.lib.json_types import Json, JsonObject
from tasks.lib.translatable import StrOrPromise

ASSETS = Path(__file__).with_name("assets")


@dataclass
class Launch:
    args: list[str] = field(default_factory=list)
    env: dict[str, str] = field(default_factory=dict)
    # The session mode in which the agent asks. It is set again whenever a session is reopened.
    mode: str = ""
    session_meta: JsonObject = field(default_factory=dict)
    # A variable in which a wrapper of ours is given the agent's own command line.
    command_variable: str = ""
    # The folder in which the agent drafts its plans, and the pattern of their files in it.
    plans: tuple[Path, str] | None = None

    def is_plan_draft(self, paths: list[str]) -> bool:
        """Return whether these are all the agent's own drafts. A person sees the plan when it asks for approval."""
        if not self.plans or not paths or not all(map(os.path.isabs, paths)):
            return False
        pattern = os.path.join(glob.escape(os.path.realpath(self.plans[0])), self.plans[1])
        return all(Path(os.path.realpath(each)).match(pattern) for each in paths)


@dataclass(frozen=True)
class Files:
    """Where an agent keeps things, for a sandbox. A folder that ends in a slash is made if it is missing."""

    # Writable: its sessions.
    state: tuple[str, ...] = ()
    # A JSON file. Some agents let it name a command, so it is writable only if it has a token to renew.
    login: str = ""
    # Read-only. The last part may be a pattern.
    config: tuple[str, ...] = ()
    # Config that it must write to. The changes are dropped.
    copied: tuple[str, ...] = ()
    # Folders in its state from which it runs things. They start empty.
    programs: tuple[str, ...] = ()
    # Programs that it downloads. Sandboxes share a folder of their own in its place.
    cache: str = ""
    # Config with MCP servers, hooks or the names of more files.
    settings: tuple[str, ...] = ()
    # The name of its instruction files, if a line in them can import another with `@PATH`.
    instructions: str = ""


class Profile:
    """How to start and read any ACP agent. Each run has an instance, which may remember what the agent said."""

    program = ""
    # Its packages on npm.
    packages: tuple[str, ...] = ()
    login = ""
    # Whose command templates it takes, and in whose logs its sessions are, if that is another's.
    provider = logs_of = ""
    model_sources: tuple[str, ...] = ()
    files = Files()
    # The only providers of models that it can use, if it cannot use all; and other hosts that it needs.
    model_providers: tuple[str, ...] = ()
    hosts: tuple[str, ...] = ()
    # The modes in which it still asks; None for all of them.
    asking_modes: frozenset[str] | None = None
    # It asks before it writes a file or runs a command, in each of those modes.
    asks_first = False
    # Its mode under `auto` while no rule denies, if in its asking mode some things fail without a question.
    free_mode = ""
    # The config option that has its plan mode, if that is not among its modes.
    plan_option = ""
    # It reports no cost, and its tokens only when the turn ends, but its context's size after each model call.
    counts_only_tokens = False
    # The agent answers session/load first, and replays the history after that.
    replays_late = False
    # The agent drops a cancelled turn from its history, prompt and all.
    forgets_cancelled_turns = False
    input_includes_cached = False
    # A `cd` in one of its commands holds for the next.
    shell_keeps_folder = False
    # The agent makes its database at its first start, and crashes if another start does so too.
    first_starts_collide = False
    # What a permission policy cannot hold this agent to.
    caveat: StrOrPromise = _("Agentic cannot make this agent ask, so the policy covers only what it asks by itself.")

    def __init__(self) -> None:
        # Set when the agent reports a provider's error as if the turn had ended well.
        self.failure = ""
        # Set while the agent retries against a limit.
        self.limit: Limit | None = None
        # What it has used and the run has not yet counted.
        self.spent: list[Spend] = []
        # Its last running totals, dollars first, from the session and back to it. None: they were not seen.
        self.readings: list[list[Json]] | None = []
        # The size of its context after its last model call.
        self.context_used = 0

    @property
    def install(self) -> str:
        return f"npm install -g {' '.join(self.packages)}" if self.packages else ""

    def programs(self, command: str, env: dict[str, str]) -> list[str]:
        """Return the program that each of `packages` gives a harness with this command."""
        return [command] if self.packages else []

    def asks_in(self, mode: str) -> bool:
        return self.asking_modes is None or mode in self.asking_modes

    def launch(self, read_only: bool, env: dict[str, str], cwd: str) -> Launch:
        """Return what to add so that the agent asks, or can only read. The user's own config is never edited."""
        return Launch()

    def fit_sandbox(self, launch: Launch, env: dict[str, str]) -> None:
        """Change the launch for a sandbox of ours, in which its commands pass unasked."""

    def trust_variables(self, env: dict[str, str], cwd: str) -> dict[str, str]:
        """Return what an agent needs to work in a folder that it has not seen, with nobody there to confirm."""
        return {}

    def auth_method(self, offered: list[str], env: dict[str, str]) -> str:
        """Return the method to `authenticate` with, if any. An agent with a login command is left to that."""
        return offered[0] if len(offered) == 1 and not self.login else ""

    def priced_as(self, model: str) -> str:
        """Return the model at whose price to estimate the calls of one that the agent has selected."""
        return model

    def requested_call(self, call: JsonObject) -> JsonObject:
        """Return the tool call of a permission request, in ACP's usual shape."""
        return call

    def intercept(self, update: JsonObject) -> bool:
        """Note what a session update reports on the side. True keeps it out of the transcript."""
        return False

    def overhear(self, method: str, params: object) -> None:
        """Note what a notification outside the protocol reports."""

    def note_activity(self, method: str, params: object, activity: Activity) -> None:
        """Note what a notification says of background work, during a turn or between two."""

    def count_update(self, update: JsonObject) -> None:
        """Count the cost in a usage update, which in ACP is the session's total so far."""
        if self.counts_only_tokens and (used := total_at(update, "used")) not in (0, self.context_used):
            # At best, all that the call before it saw was cached, and none of the rest is output.
            self.spent.append(Spend(used, min(self.context_used, used), is_provisional=True))
            self.context_used = used
        if dig(update, "cost", "currency") == "USD" and (total := dollars_at(update, "cost", "amount")):
            earlier = Decimal(self.readings[-1][0] if self.readings else 0)
            if self.readings is not None and total != earlier:
                self.spent.append(Spend(cost=total - earlier if total >= earlier else total))
            self.readings = [[str(total)]]

    def count_answer(self, answer: object) -> None:
        """Count the turn's tokens, which in ACP come with the answer to the prompt."""
        usage = dig(answer, "usage")
        if (used := count_at(usage, "inputTokens")) is not None:
            used += 0 if self.input_includes_cached else total_at(usage, "cachedReadTokens", "cachedWriteTokens")
            # Some count thinking as output and some do not; the total always has it.
            output = max(total_at(usage, "outputTokens"), total_at(usage, "totalTokens") - used)
            models = dicts_at(answer, "_meta", "quota", "model_usage")
            busiest = max(models, key=lambda each: total_at(each, "token_count.input_tokens"), default=None)
            spend = Spend(used, total_at(usage, "cachedReadTokens"), output, model=text_at(busiest, "model"))
            self.spent.append(replace(spend, is_priced_apart=self._has_total_cost))

    @property
    def _has_total_cost(self) -> bool:
        return bool(self.readings)


def inline_config(env: dict[str, str], variable: str) -> JsonObject:
    """Parse the config that the user passes in a variable which we set too."""
    try:
        return dict(json.loads(env.get(variable) or "{}"))
    except (ValueError, TypeError):
        raise Invalid(_("%(name)s is not a JSON object; mend or unset it.") % {"name": variable}) from None
