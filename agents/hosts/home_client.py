"""How a job on another host calls its home, and how the home knows it."""

import json
import ssl
import time
from functools import cache
from typing import IO, TYPE_CHECKING

from django.conf import settings
from django.core import signing
from django.utils.translation import gettext as _

from agents.job_queue.lease import Lease
from agents.job_queue.models import Superseded
from agents.job_queue.this_host import home_url
from agents.processes.models import Process
from agents.runs.models import Run
from tasks.lib.errors import Refused
from tasks.lib.json_types import JsonObject
from tasks.lib.transactions import require_no_transaction

if TYPE_CHECKING:
    import httpx

PATH = "/between-hosts"
TOKEN_HEADER = "X-Agentic-Job"
FACTS_HEADER = "X-Agentic-Facts"
SALT = "job-on-another-host"
JOBS: dict[str, type[Run | Process]] = {"run": Run, "process": Process}
TIME_LIMIT = 600
# A job that is told to end still tries for this long to send its work.
LAST_TRIES_SECONDS = 3


def job_behind(token: str) -> Run | Process | None:
    """Return the token's job while that attempt runs, which fences off a host that was given up for dead."""
    try:
        kind, pk, attempt = signing.Signer(salt=SALT).unsign(token).split("-")
    except signing.BadSignature:
        return None
    return JOBS[kind].objects.running().filter(pk=pk, attempt=attempt).first()


def require_home_in_reach() -> None:
    import httpx  # noqa: PLC0415 - only another host needs it

    try:
        _client().get(f"{home_url()}/api/health", timeout=10).raise_for_status()
    except (httpx.HTTPError, httpx.InvalidURL) as error:
        sentence = _(
            "The home does not answer at %(url)s (%(cause)s); run “agentic serve --host ADDRESS” there, "
            "or set AGENTIC_HOME_URL here."
        )
        raise Refused(sentence % {"url": home_url(), "cause": str(error).partition("\n")[0]}) from None


class HomeClient:
    def __init__(self, lease: Lease) -> None:
        self.lease, self.url = lease, home_url()
        self._headers = {TOKEN_HEADER: signing.Signer(salt=SALT).sign(lease.job.process_mark)}

    def call(
        self, verb: str, send: str = "", into: IO[bytes] | None = None, once: bool = False, **query: str
    ) -> JsonObject:
        """Call the home, waiting out a restart. Send the file `send`, write the answer `into`, and return its facts."""
        import httpx  # noqa: PLC0415 - only another host needs it

        give_up_at = None
        while True:
            self.lease.require_held()
            try:
                return self._call({"verb": verb, **query}, send, into)
            except httpx.HTTPError as error:
                give_up_at = give_up_at or (time.monotonic() + LAST_TRIES_SECONDS if self.lease.interrupt else None)
                if once or (give_up_at and time.monotonic() > give_up_at):
                    sentence = _("%(host)s cannot reach its home (%(cause)s), so its last changes are still there.")
                    raise Refused(sentence % {"host": settings.HOST_NAME, "cause": error}) from None
                time.sleep(0.5)

    def _call(self, query: dict[str, str], send: str, into: IO[bytes] | None) -> JsonObject:
        require_no_transaction("An HTTP request")
        with (
            open(send or "/dev/null", "rb") as body,
            _client().stream("POST", f"{self.url}{PATH}", params=query, content=body, headers=self._headers) as answer,
        ):
            if answer.status_code == 401:
                raise Superseded
            if answer.status_code in (502, 503, 504):
                answer.raise_for_status()
            if not answer.is_success:
                is_ours = answer.status_code == 409
                cause = answer.read().decode() if is_ours else f"HTTP {answer.status_code} {answer.reason_phrase}"
                raise Refused(_("The home refused %(host)s: %(cause)s") % {"host": settings.HOST_NAME, "cause": cause})
            if into:
                into.seek(0)
                into.truncate()
                into.writelines(answer.iter_bytes())
                into.flush()
            return json.loads(answer.headers.get(FACTS_HEADER, "{}"))


@cache
def _client() -> "httpx.Client":
    import httpx  # noqa: PLC0415 - only another host needs it

    timeout = httpx.Timeout(TIME_LIMIT, connect=3)
    return httpx.Client(
        verify=ssl.create_default_context(), trust_env=False, timeout=timeout, headers={"Connection": "close"}
    )
