"""Starts a sandbox's proxy, and answers its questions about hosts."""

import contextlib
import json
import logging
import os
import secrets
import select
import socket
import subprocess
import sys
import threading
from dataclasses import asdict
from pathlib import Path

from django.db import connection

from agents.confinement.access import Access
from agents.processes.environment import LOOPBACK, PROXIES
from agents.sandbox.allowances import IPV4, is_local
from agents.sandbox.network.plan import PROXY, Plan

logger = logging.getLogger(__name__)

# ssh, mail, git and databases.
USUAL_PORTS = (22, 465, 587, 1433, 3128, 3306, 5432, 5672, 6379, 8080, 8443, 9092, 9200, 9418, 27017)
ANSWER_SECONDS = 0.1


class Proxy:
    """A sandbox's proxy process. With `is_on_machine` it listens on this machine, for a sandbox with no namespace."""

    def __init__(self, access: Access, env: dict[str, str], scratch: Path, is_on_machine: bool) -> None:
        self.access, self._users_own = access, {name.lower(): value for name, value in env.items()}
        self.door = str(scratch / "door") if sys.platform == "linux" else ""
        # The sandbox's ports that this machine can reach now.
        self.ports: list[int] = []
        with contextlib.ExitStack() as ours:
            door = self.door and ours.enter_context(socket.create_server(self.door, family=socket.AF_UNIX))
            listener = ours.enter_context(socket.create_server(("127.0.0.1", 0))) if is_on_machine else None
            self.port = listener.getsockname()[1] if listener else PROXY[1]
            self._login = f"agentic:{secrets.token_hex(16)}" if listener else ""
            descriptors = [each.fileno() if each else 0 for each in (door, listener)]
            plan = Plan(
                descriptors[0], descriptors[1], self._login, access.own_ports, access.is_server, *_expected(access)
            )
            self._relay = subprocess.Popen(
                [sys.executable, "-I", "-m", "agents.sandbox.network.relay"],
                env=os.environ | {"AGENTIC_PROXY_PLAN": json.dumps(asdict(plan))},  # Others can read a command line.
                cwd=os.sep,
                stdin=subprocess.PIPE,
                stdout=subprocess.PIPE,
                pass_fds=list(filter(None, descriptors)),
                start_new_session=True,
            )
        self._thread = threading.Thread(target=self._answer_all, daemon=True)
        self._thread.start()

    @property
    def is_behind_another(self) -> bool:
        return any(self._users_own.get(name.lower()) for name in PROXIES)

    def variables(self, has_name_server: bool) -> dict[str, str]:
        """Return the proxy variables. Registries bypass it, as some package managers reconnect for each package."""
        direct = self.access.registry_names() if has_name_server else []
        url = f"http://{self._login}{'@' * bool(self._login)}127.0.0.1:{self.port}"
        named = dict.fromkeys(PROXIES, url) | {"NO_PROXY": ",".join(dict.fromkeys([*LOOPBACK, *direct]))}
        return named | {name.lower(): value for name, value in named.items()}

    def close(self) -> None:
        with self._relay, contextlib.suppress(BrokenPipeError):
            self._relay.kill()
            self._thread.join()

    def _answer_all(self) -> None:
        assert self._relay.stdout
        unread, waiting = b"", list[tuple[str, int]]()
        try:
            while True:
                if select.select([self._relay.stdout], [], [], ANSWER_SECONDS if waiting else None)[0]:
                    if not (piece := os.read(self._relay.stdout.fileno(), 1 << 16)):
                        return
                    *lines, unread = (unread + piece).split(b"\n")
                    for message in map(json.loads, lines):
                        self.ports = message.get("ports", self.ports)
                        waiting += [tuple(message["target"])] if "target" in message else []
                waiting = [each for each in waiting if not self._answer(*each)]
                if not waiting:
                    connection.close()  # Else each sandbox would keep one of the pool's.
        except BrokenPipeError:
            return
        finally:
            connection.close()

    def _answer(self, host: str, port: int) -> bool:
        """Tell the proxy whether it may connect. Return False while a person is being asked."""
        assert self._relay.stdin
        try:
            is_itself = bool(self._login) and is_local(host) and port == self.port
            refusal = "" if is_itself else self.access.refusal_of(host, port)
        except Exception as error:  # Such as a busy database. Later connections must still get their answers.
            logger.exception("A sandbox’s connection to %r could not be judged", host)
            refusal = repr(error)
        if refusal is not None:
            os.write(
                self._relay.stdin.fileno(), f"{json.dumps([[host, port], refusal, self._via(host, port)])}\n".encode()
            )
        return refusal is not None

    def _via(self, host: str, port: int) -> str:
        own = self._users_own
        direct = [each.lstrip("*.") for each in own.get("no_proxy", "").lower().replace(",", " ").split()]
        if is_local(host) or any(
            not each or f".{host}".endswith(f".{each}") or each == f"{host}:{port}" for each in direct
        ):
            return ""
        url = (
            own.get("http_proxy" if port == 80 else "https_proxy") or own.get("all_proxy") or own.get("http_proxy", "")
        )
        return url if not url or "://" in url else f"http://{url}"


def _expected(access: Access) -> tuple[list[int], list[tuple[str, int]]]:
    places = [(host, port) for host, port in access.expected() if not is_local(host)]
    return sorted({*USUAL_PORTS, *(port for _host, port in places)}), [
        each for each in places if IPV4.fullmatch(each[0])
    ]
