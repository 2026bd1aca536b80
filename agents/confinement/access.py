"""What one job's sandbox may reach beyond its folders: by default, by its repository's allowances, or by asking."""

import contextlib
import re
from datetime import timedelta
from functools import cached_property
from urllib.parse import urlsplit

from django.core.exceptions import ValidationError
from django.utils import timezone
from django.utils.translation import gettext as _

from agents.confinement.gates import Asker
from agents.confinement.options import SANDBOX_HOSTS, SANDBOX_READABLE, SANDBOX_WRITABLE
from agents.confinement.providers import ModelAccess
from agents.harnesses.models import Harness
from agents.job_queue.this_host import this_host
from agents.sandbox import registries
from agents.sandbox.allowances import HOST, IPV4, READ, VARIABLE, WRITE, Allowance, is_host_name
from agents.sandbox.network.plan import WEB_PORTS
from tasks.lib.secrets import LOGIN_IN_URL, is_secret
from tasks.models import Gate

# A connection waits this long for a person. Its question stays open afterwards.
PATIENCE = timedelta(seconds=60)
MOST_REFUSED = 10
PORTS_OF_A_WORKTREE = 10
# Hosts that nobody is asked about, unless an error names one.
TELEMETRY = re.compile(
    r"(^|\.)(telemetry|statsig|ab)\.|(^|\.)(sentry\.io|datadoghq\.com|scarf\.sh|segment\.io|posthog\.com|statsigapi\.net"
    r"|growthbook\.io|google-analytics\.com|play\.googleapis\.com)$"
)
# No real name ends so. Tests use such names to see a lookup fail.
UNREAL_NAME = re.compile(r"^[^.]*$|\.(invalid|example|test|arpa)$")
# Variables that lead to the user's session or proxy, or to a database.
WITHHELD = frozenset(
    {"SSH_AUTH_SOCK", "SSH_AGENT_PID", "GPG_AGENT_INFO", "DBUS_SESSION_BUS_ADDRESS", "XDG_RUNTIME_DIR"}
    | {"DISPLAY", "WAYLAND_DISPLAY", "XAUTHORITY", "TMUX", "PGPASSFILE"}
)
# Agentic makes these for the job. None is the user's secret.
OWN_VARIABLES = ("AGENTIC_", "OPENCODE_SERVER_PASSWORD", "OPENCODE_CONFIG_CONTENT", "CODEX_CONFIG")
PACKAGE_SOURCE = re.compile("(?i)index|registry|goproxy")


class Access:
    """Decides which hosts, paths and variables one sandbox gets. Without an `asker`, it never asks a person."""

    def __init__(
        self, env: dict[str, str], asker: Asker | None = None, harness: Harness | None = None, is_server: bool = False
    ) -> None:
        self.env, self.is_server = env, is_server
        self._model = ModelAccess(harness, env) if harness else None
        first = int(env.get("AGENTIC_PORT", 0))
        self.own_ports = list(range(first, first + PORTS_OF_A_WORKTREE)) if first else []
        self.withheld: list[str] = []
        self.looked_up: set[str] = set()
        self.silenced: set[str] = set()
        self.serve(asker, allowances_for(asker))

    def serve(self, asker: Asker | None, allowances: list[Allowance]) -> None:
        """Judge for this job from now on. An agent's sandbox serves one turn after another."""
        self.asker, self.allowances = asker, allowances
        # In the order in which they were first refused.
        self.refused: list[Allowance] = []
        self._questions: dict[Allowance, Gate] = {}

    def variables(self) -> dict[str, str]:
        """Return the job's variables without secrets. A registry's keeps its address, lest a public one be used."""
        kept = {}
        for name, value in self.env.items():
            if self._is_passed_on(name, value):
                kept[name] = value
            elif not name.lower().endswith("_proxy"):
                self.withheld += [name] * (name not in WITHHELD)
                if PACKAGE_SOURCE.search(name) and not is_secret(name, bare := LOGIN_IN_URL.sub("", value)):
                    kept[name] = bare
        return kept

    def expected(self) -> list[tuple[str, int]]:
        """Return the hosts and ports that are allowed, or that a URL in the variables has."""
        in_variables = _as_allowances(re.findall(r"\w+://[^/\s]+", " ".join(self.env.values())))
        hosts = (
            each.host_and_port for each in (*self.allowances, *self._by_default, *in_variables) if each.kind == HOST
        )
        places = ((host, each) for host, port in hosts for each in ([int(port)] if port.isdigit() else WEB_PORTS))
        return sorted({(host, port) for host, port in places if 0 < port < 1 << 16})

    def registry_names(self) -> list[str]:
        names = (each.host_and_port[0] for each in self._registries)
        return [name for name in names if name[0] != "[" and not IPV4.fullmatch(name)]

    def allows(self, host: str, port: int) -> bool:
        return any(each.covers(host, port) for each in (*self.allowances, *self._by_default))

    def refusal_of(self, host: str, port: int) -> str | None:
        """Return why it may not connect, "" if it may, or None while a person is asked. Port 0 is a name lookup."""
        if not is_host_name(host):
            return _("That is not a host’s name.")
        if not port:
            self.looked_up.add(host)
        if self.allows(host, port):
            return ""
        wanted = Allowance.to_reach(host, port)
        if TELEMETRY.search(host):
            self.silenced.add(host)
            return wanted.as_refused
        if not port:
            return wanted.as_refused if UNREAL_NAME.search(host) else ""
        if wanted not in self.refused and len(self.refused) >= MOST_REFUSED:
            return wanted.as_refused
        is_allowed = self._ask(wanted)
        self.refused = [each for each in dict.fromkeys([*self.refused, wanted]) if not (is_allowed and each == wanted)]
        return None if is_allowed is None else "" if is_allowed else wanted.as_refused

    def _ask(self, wanted: Allowance) -> bool | None:
        if not self.asker or not self.asker.job.pk or (wanted not in self._questions and wanted in self.refused):
            return False
        if wanted not in self._questions:
            if wanted in self.asker.standing():  # It was allowed since the start.
                return True
            if self.asker.has_done_without(wanted):
                return False
            self._questions[wanted] = self.asker.ask(wanted, is_waiting=True)
        (gate := self._questions[wanted]).refresh_from_db()
        if gate.state == Gate.State.APPROVED:
            self.asker.use(gate)
            return True
        return None if gate.state == Gate.State.OPEN and timezone.now() < gate.created_at + PATIENCE else False

    def _is_passed_on(self, name: str, value: str) -> bool:
        if Allowance(VARIABLE, name) in self.allowances or name.startswith(OWN_VARIABLES):
            return True
        if name in WITHHELD:
            return False
        return not is_secret(name, value) or bool(self._model and self._model.needs(name))

    @cached_property
    def _by_default(self) -> list[Allowance]:
        own = [this_host.api_url(), *(f"localhost:{port}" for port in self.own_ports)]
        return [*_as_allowances([*own, *(self._model.hosts() if self._model else [])]), *self._registries]

    @cached_property
    def _registries(self) -> list[Allowance]:
        own = registries.project_urls(checkout) if (checkout := self.env.get("AGENTIC_REPOSITORY")) else []
        return _as_allowances([*registries.PUBLIC_HOSTS, *registries.configured_urls(self.env), *own])


def allowances_for(asker: Asker | None) -> list[Allowance]:
    """Return what the settings and a person's answers allow the job."""
    return [
        *(Allowance(READ, each) for each in SANDBOX_READABLE.get()),
        *(Allowance(WRITE, each) for each in SANDBOX_WRITABLE.get()),
        *_as_allowances(SANDBOX_HOSTS.get()),
        *(asker.allowed() if asker else []),
    ]


def _as_allowances(places: list[str]) -> list[Allowance]:
    """Turn URLs and patterns of hosts into allowances, passing over whatever is neither."""
    found = []
    for place in places:
        with contextlib.suppress(ValueError, ValidationError):
            if "://" not in place:
                found.append(Allowance.parse(f"{HOST} {place}"))
            elif (url := urlsplit(place)).hostname:
                found.append(Allowance.to_reach(url.hostname, url.port or (80 if url.scheme == "http" else 443)))
    return found
