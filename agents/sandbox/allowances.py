"""What a person has allowed a repository's sandboxes, as lines such as `host example.com`."""

import ipaddress
import os
import re
from dataclasses import dataclass

from django.core.exceptions import ValidationError
from django.utils.translation import gettext as _

from agents.sandbox.network.plan import WEB_PORTS

HOST, READ, WRITE, VARIABLE, OUTSIDE, UNASKED = "host", "read", "write", "variable", "outside", "unasked"
LOCAL = "localhost"
HOST_NAME = r"[a-z\d_]([a-z\d_.-]{0,252})|\[[a-f\d:.]{2,45}\]"
IPV4 = re.compile(r"\d{1,3}(\.\d{1,3}){3}")
FORMS = {
    HOST: re.compile(rf"(\*|(\*\.)?({HOST_NAME}))(:(\d{{1,5}}|\*))?", re.ASCII),
    READ: re.compile(r"(~?/)[^\0]*"),
    WRITE: re.compile(r"(~?/)[^\0]*"),
    VARIABLE: re.compile(r"[^\s=\0]+"),
    OUTSIDE: re.compile(r".+"),
    UNASKED: re.compile(""),
}


@dataclass(frozen=True)
class Allowance:
    kind: str
    value: str = ""

    @classmethod
    def parse(cls, line: str) -> "Allowance":
        kind, *rest = line.split(None, 1)
        kind, value = kind.lower(), "".join(rest).strip()
        if kind == HOST:  # People paste a URL.
            value = re.sub(r"^\w+://|/$", "", value.lower())
        if kind not in FORMS or not FORMS[kind].fullmatch(value):
            forms = _("host NAME[:PORT], read PATH, write PATH, variable NAME, outside COMMAND or unasked")
            raise ValidationError(
                _("“%(line)s” is none of: %(forms)s. A path starts with / or ~/.")
                % {"line": line.strip()[:100], "forms": forms}
            )
        return cls(kind, " ".join(value.split()) if kind == OUTSIDE else value)

    @classmethod
    def to_reach(cls, host: str, port: int) -> "Allowance":
        if is_local(host):
            return cls(HOST, f"{LOCAL}:{port}")
        return cls(HOST, _name_of(host) + ("" if port in WEB_PORTS else f":{port}"))

    def __str__(self) -> str:
        return f"{self.kind} {self.value}".strip()

    def covers(self, host: str, port: int) -> bool:
        """Return whether this allows the connection. No port means the web's, and no pattern takes in this machine."""
        name, own_port = self.host_and_port
        if self.kind != HOST or (
            port and own_port != "*" and str(port) not in ([own_port] if own_port else ["80", "443"])
        ):
            return False
        if is_local(host) or is_local(name):
            return is_local(host) and is_local(name)
        return _name_of(host).endswith(name[1:]) if name.startswith("*") else _name_of(host) == name

    @property
    def host_and_port(self) -> tuple[str, str]:
        name, port = re.split(r"(?::(?=\d+$|\*$))|$", self.value, maxsplit=1)
        return name, port

    @property
    def question(self) -> str:
        questions = {
            HOST: _("Let the sandbox connect to %(value)s?"),
            READ: _("Let the sandbox read %(value)s?"),
            WRITE: _("Let the sandbox write to %(value)s?"),
            VARIABLE: _("Give the sandbox the variable %(value)s?"),
            OUTSIDE: _("Run “%(value)s” outside the sandbox?"),
        }
        return questions[self.kind] % {"value": self.value}

    @property
    def as_refused(self) -> str:
        sentences = {
            HOST: _("The sandbox blocked the connection to %(value)s."),
            READ: _("The sandbox hides %(value)s."),
            WRITE: _("The sandbox cannot write to %(value)s."),
            VARIABLE: _("The sandbox withheld the variable %(value)s."),
        }
        return sentences[self.kind] % {"value": self.value}


def allowances_in(text: str) -> list[Allowance]:
    return [Allowance.parse(line) for line in text.splitlines() if line.strip()[:1] not in ("", "#")]


def validate_allowances(text: str) -> None:
    allowances_in(text)


def paths_of(allowances: list[Allowance], kind: str) -> list[str]:
    return [os.path.expanduser(each.value) for each in allowances if each.kind == kind]


def is_host_name(host: str) -> bool:
    return bool(re.fullmatch(HOST_NAME, _name_of(host), re.ASCII))


def is_local(host: str) -> bool:
    try:
        address = ipaddress.ip_address(host.strip("[]"))
    except ValueError:
        return _name_of(host).rpartition(".")[2] == LOCAL
    address = getattr(address, "ipv4_mapped", None) or address
    return address.is_loopback or address.is_unspecified


def _name_of(host: str) -> str:
    return f"[{host.lower()}]" if ":" in host and not host.startswith("[") else host.lower().removesuffix(".")
