"""What the proxy's process is told at its start."""

from dataclasses import dataclass

# In the sandbox's own namespace. The proxy's port is above those that the kernel hands out.
PROXY, NAME_SERVER = ("127.0.0.1", 61777), ("127.77.0.1", 53)
WEB_PORTS = (80, 443)


@dataclass
class Plan:
    # The descriptor of the Unix socket that `inside.py` calls, where the sandbox has a namespace.
    door: int
    # The descriptor of a port of this machine, with its `user:password`, where the sandbox is told of one.
    listener: int
    login: str
    # The worktree's ports, which this machine can reach. It reaches all of a dev server's.
    own_ports: list[int]
    is_server: bool
    # Where programs that ignore the proxy may connect to: ports of any name, and IPv4 addresses with theirs.
    expected_ports: list[int]
    expected_addresses: list[tuple[str, int]]
