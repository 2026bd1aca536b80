"""The API client behind the CLI."""

from __future__ import annotations

import json
import os
import time
from urllib.parse import quote, urlencode

from agentic_site.client.wire import Response, exchange
from agentic_site.config import home

TYPE_CHECKING = False  # Importing `typing` for the real one would add a tenth to the start-up time.
if TYPE_CHECKING:
    from collections.abc import Iterator, Mapping

    from tasks.lib.json_types import Json as Json
    from tasks.lib.json_types import JsonObject as JsonObject
else:  # The clients take these names from here, for their annotations.
    Json, JsonObject = object, dict

OFF = ("0", "false", "no", "off")
# Longer than the slowest request, which makes a worktree of a large repository.
TIMEOUT_SECONDS = 660
RECONNECT_SECONDS = 60
PAGE_SIZE = 1000


class Failure(Exception):
    """An error with a sentence for the user. The CLI prints `result`, if there is one, and exits with 1."""

    def __init__(self, message: str, result: Json = None) -> None:
        super().__init__(message)
        self.result = result


class Unreachable(Failure):
    pass


class Refusal(Failure):
    def __init__(self, answer: object) -> None:
        self.answer: JsonObject = answer if isinstance(answer, dict) else {"detail": answer}
        super().__init__(str(self.answer.get("detail", answer)))


class Api:
    def __init__(self, url: str | None = None, token: str = "", actor: str = "", autostart: bool = True) -> None:
        self._token = token or os.environ.get("AGENTIC_TOKEN", "").strip()
        self._actor = actor or os.environ.get("AGENTIC_ACTOR", "")
        # Only until a server has been found, so that one that was stopped meanwhile stays stopped.
        self.may_start = autostart and os.environ.get("AGENTIC_AUTOSTART", "").lower() not in OFF
        self._chosen_url = (url or os.environ.get("AGENTIC_API_URL", "")).rstrip("/")

    @property
    def url(self) -> str:
        return self._server()[0]

    def get(self, path: str, /, **query: object) -> Json:
        return self._json("GET", path, query)

    def post(self, path: str, body: Mapping[str, object] | None = None, **query: object) -> Json:
        return self._json("POST", path, query, body or {})

    def patch(self, path: str, body: Mapping[str, object]) -> Json:
        return self._json("PATCH", path, body=body)

    def put(self, path: str, body: Mapping[str, object]) -> Json:
        return self._json("PUT", path, body=body)

    def delete(self, path: str, **query: object) -> Json:
        return self._json("DELETE", path, query)

    def rows(
        self, path: str, limit: int | None = None, query: Mapping[str, object] | None = None
    ) -> tuple[list[Json], bool]:
        """Return up to `limit` rows of a list, and whether there are more."""
        rows: list[Json] = []
        while True:
            size = PAGE_SIZE if limit is None else min(limit - len(rows), PAGE_SIZE)
            with self._open("GET", path, {**(query or {}), "limit": size, "offset": len(rows)}) as response:
                rows += self._parse(response)
            has_more = "link" in response.header_names
            if not has_more or len(rows) == limit:
                return rows, has_more

    def unparsed_rows(self, path: str, query: Mapping[str, object]) -> tuple[bytes, bool]:
        """Return one page of a list as the server wrote it, and whether there are more."""
        with self._open("GET", path, query) as response:
            body = self._read(response)
        if body[:1] + body[-1:] != b"[]":
            raise self._unreachable(ConnectionError("its answer was cut off"))
        return body, "link" in response.header_names

    def watch(self, path: str) -> Iterator[Json]:
        """Yield an object again and again as it is now, also across a restart of the server."""
        heard_at = time.monotonic()
        while True:
            try:
                found, heard_at = self.get(path), time.monotonic()
                yield found
            except Unreachable:
                if time.monotonic() - heard_at > RECONNECT_SECONDS:
                    raise
            time.sleep(0.2)

    def events(self, path: str, after: int = 0) -> Iterator[Json]:
        """Yield a stream's server-sent events. It resumes where it was cut, also across a restart of the server."""
        heard_at = None
        while True:
            try:
                with self._open("GET", path, {"after": after}, timeout=45) as response:
                    for line in response.body:
                        heard_at = time.monotonic()
                        if line.startswith(b"id: "):
                            frame_id = line[4:]
                        elif line.startswith(b"data: ") and line.endswith(b"\n"):
                            after = int(frame_id)
                            yield json.loads(line[6:])
            except (Unreachable, OSError):
                if heard_at is None or time.monotonic() - heard_at > RECONNECT_SECONDS:
                    raise self._unreachable() from None
                time.sleep(0.5)

    def _json(self, method: str, path: str, query: Mapping[str, object] | None = None, body: object = None) -> Json:
        with self._open(method, path, query, body) as response:
            return None if response.status == 204 else self._parse(response)

    def _open(
        self,
        method: str,
        path: str,
        query: Mapping[str, object] | None,
        body: object = None,
        timeout: int = TIMEOUT_SECONDS,
    ) -> Response:
        url, token = self._server()
        self._actor = self._actor or ("agent" if _is_under_a_job_of(url) else "human")
        headers = {"X-Agentic-Client": "cli", "X-Agentic-Actor": self._actor}
        headers |= {"Content-Type": "application/json", **({"Authorization": f"Bearer {token}"} if token else {})}
        search = urlencode({name: value for name, value in (query or {}).items() if value is not None}, doseq=True)
        content = b"" if body is None else json.dumps(body).encode()
        try:
            response = exchange(method, f"{url}/api{quote(path)}?{search}", headers, content, timeout)
        except OSError as error:
            raise self._unreachable(error) from None
        except ValueError:
            raise Failure(f"“{url}” is not a server's URL; write it like http://127.0.0.1:8600.") from None
        if response.status == 401 and not token:
            raise Failure(f"{url} is not the server of {home.data_dir()}, so set AGENTIC_TOKEN to its token.")
        if response.status >= 300:
            raise Refusal(self._parse(response))
        return response

    def _parse(self, response: Response) -> Json:
        try:
            return json.loads(self._read(response))
        except ValueError:
            raise Failure(f"{self._server()[0]} answered {response.status}, not as Agentic; check the URL.") from None

    def _read(self, response: Response) -> bytes:
        try:
            return response.body.read()
        except OSError as error:
            raise self._unreachable(error) from None

    def _server(self) -> tuple[str, str]:
        """Return the URL and the token to use. The local token goes to the local server and nowhere else."""
        local, token = home.running_server(), self._token
        if not local and not self._chosen_url and self.may_start:
            from agentic_site.client.local_server import start_server  # noqa: PLC0415 - the CLI's quick start

            local = start_server()
        self.may_start = False
        if local and self._chosen_url.replace("//localhost:", "//127.0.0.1:") in ("", local["url"]):
            return local["url"], token or local["token"]
        if not self._chosen_url:
            raise self._unreachable()
        return self._chosen_url, token

    def _unreachable(self, error: OSError | None = None) -> Unreachable:
        if error and os.environ.get("CODEX_SANDBOX_NETWORK_DISABLED"):
            return Unreachable(
                "Codex's sandbox keeps this command from reaching Agentic. Use a tool of the “agentic” MCP server, "
                "or run the same command again with escalated permissions."
            )
        if self._chosen_url:
            cause = f" ({error.strerror or error})" if error else ""
            return Unreachable(f"No server answers at {self._chosen_url}{cause}; start one or check the URL.")
        if error and home.running_server():
            return Unreachable("The server broke off its answer; check whether the command took effect, then retry.")
        return Unreachable(f"No server is running for {home.data_dir()}; start one with “agentic serve”.")


def _is_under_a_job_of(url: str) -> bool:
    """Tell whether a job of that server started us. It asks our ancestors, as tools like tox clear our variables."""
    wanted, pid = {b"AGENTIC_ACTOR=agent", f"AGENTIC_API_URL={url}".encode()}, os.getppid()
    try:
        while pid > 1:
            with open(f"/proc/{pid}/environ", "rb") as variables, open(f"/proc/{pid}/stat", "rb") as stat:
                if wanted.issubset(variables.read().split(b"\0")):
                    return True
                pid = int(stat.read().rpartition(b")")[2].split()[1])
    except OSError:  # Another user's process, or a system with no /proc.
        pass
    return False
