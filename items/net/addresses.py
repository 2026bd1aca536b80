"""Keeps a fetch that no person asked for away from this machine and its network."""

import socket
from ipaddress import IPv4Address, IPv6Address, ip_address, ip_network

from django.utils.translation import gettext as _

from items.errors import FetchFailed
from items.options import TRUSTED_HOSTS

# In these networks, the last 32 bits are the IPv4 address that is really reached.
WRAPPING_IPV4 = [ip_network(each) for each in ("::/96", "::ffff:0:0/96", "64:ff9b::/96")]


def is_public(address: str) -> bool:
    ip = ip_address(address.partition("%")[0])
    if isinstance(ip, IPv6Address):
        if ip.is_site_local:
            return False
        ip = IPv4Address(int(ip) % 2**32) if any(ip in each for each in WRAPPING_IPV4) else ip.sixtofour or ip
    return ip.is_global and not ip.is_multicast and not ip.is_reserved


def public_addresses(host: str, port: int) -> list[str]:
    """Resolve a host, and refuse a private one. Connect to these addresses, since the name may change its meaning."""
    if TRUSTED_HOSTS.get() & {host, f"{host}:{port}"}:
        return [host]
    try:
        found = socket.getaddrinfo(host, port, type=socket.SOCK_STREAM)
    except (OSError, UnicodeError):
        raise FetchFailed(_("No address is known for %(host)s; check it, and the network.") % {"host": host}) from None
    addresses = list(dict.fromkeys(str(each[4][0]) for each in found))
    if not all(map(is_public, addresses)):
        raise FetchFailed(
            _("%(host)s:%(port)s is a private address, which is fetched only if you paste its URL yourself.")
            % {"host": host, "port": port}
        )
    return addresses
