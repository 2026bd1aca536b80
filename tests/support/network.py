"""Hosts in network namespaces, around a bridge in the home's. Nothing of it touches the machine's own network."""

import json
import os
import subprocess
import sys
from contextlib import ExitStack, contextmanager

import psutil
import pytest

from tests.support.programs import require_program
from tests.support.server import eventually

HOME_ADDRESS = "10.77.0.1"


def in_a_network_of_its_own(module, *arguments):
    """What that module prints, as JSON."""
    if sys.platform != "linux" or os.geteuid():
        pytest.skip("network namespaces need root on Linux")
    require_program("ip")
    command = ["unshare", "--net", sys.executable, "-m", module, *map(str, arguments)]
    result = subprocess.run(command, capture_output=True, text=True)
    assert result.returncode == 0, result.stderr
    return json.loads(result.stdout)


def ip(words, within=()):
    subprocess.run([*within, "ip", *words.split()], check=True)


class Network:
    def __init__(self, stack):
        assert os.readlink("/proc/self/ns/net") != os.readlink(f"/proc/{os.getppid()}/ns/net")
        self._stack, self._count = stack, 1
        for words in (
            "link set lo up",
            "link add hub type bridge",
            f"addr add {HOME_ADDRESS}/24 dev hub",
            "link set hub up",
        ):
            ip(words)

    def add_host(self, name, hidden):
        """Returns the command that runs another on that host, where the `hidden` folders are empty."""
        holder = self._stack.enter_context(
            subprocess.Popen(["unshare", "--net", "--mount", "cat"], stdin=subprocess.PIPE)
        )
        eventually(lambda: psutil.Process(holder.pid).name() == "cat")
        within, self._count = ["nsenter", f"--target={holder.pid}", "--net", "--mount"], self._count + 1
        ip(f"link add to-{name} type veth peer name eth0 netns {holder.pid}")
        ip(f"link set to-{name} master hub up")
        for words in ("link set lo up", f"addr add 10.77.0.{self._count}/24 dev eth0", "link set eth0 up"):
            ip(words, within)
        for folder in hidden:
            subprocess.run([*within, "mount", "-t", "tmpfs", "none", folder], check=True)
        return within

    @contextmanager
    def cut_off(self, name):
        """Its packets vanish, and it is not told."""
        ip(f"link set to-{name} nomaster")
        try:
            yield
        finally:
            ip(f"link set to-{name} master hub")


@contextmanager
def network():
    with ExitStack() as stack:
        yield Network(stack)
