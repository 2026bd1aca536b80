"""Recognises what a pasted text refers to. All spellings of one resource get the same key."""

import os
import re
from dataclasses import dataclass, field
from pathlib import Path
from urllib.parse import SplitResult, parse_qs, unquote, urlsplit

from django.conf import settings
from django.utils.translation import gettext as _

from items.models.item import COMMIT, ISSUE, PULL_REQUEST, Source
from items.net.ssh import real_host
from items.options import GITHUB_API_URL
from tasks.lib import provenance
from tasks.lib.errors import Forbidden, Invalid, Refused
from tasks.lib.json_types import JsonObject

MAX_URL = 4000
MAX_LINKS_AT_ONCE = 50
BULLET = re.compile(r"^\s*([-*•]|\d+[.)])\s+")
REPOSITORY = r"(?P<owner>\w[\w-]{0,99})/(?P<repo>(?!\.\.?(?![\w.-]))[\w.-]{1,100})"
GITHUB_SHORT = re.compile(rf"{REPOSITORY}(?:#(?P<number>\d{{1,12}})|@(?P<sha>[0-9a-f]{{7,40}}))", re.I | re.A)
GITHUB_PATH = re.compile(
    rf"""/{REPOSITORY}/(?: (?:commit|pull/\d+/commits)/(?P<sha>[0-9a-f]{{7,40}})
    | (?P<kind>issues|pulls?)/(?P<number>\d{{1,12}}) ) (?:[/.].*)?""",
    re.I | re.A | re.X,
)
REMOTE = re.compile(
    r"""(?:(?P<scheme>[\w+]+)://)? (?:[^@/]+@)? (?P<host>[^@/:]+) (?P<separator>:\d+/|[:/]+)
    (?P<name>[\w-]+/[\w.-]+?) (?:\.git)? /?""",
    re.I | re.X,
)
SLACK_PATH = re.compile(
    r"/(?:archives|messages|client/\w+/\w+/thread|client/\w+)/(?P<channel>[CGD]\w{2,30})[/-]p?(?P<ts>\d{10}\.?\d{6})/?",
    re.I | re.A,
)
DRIVE_PATH = re.compile(
    r"(?:/a/[^/]+)?/(?P<type>document|spreadsheets|presentation|file)(?:/u/\d+)?/d/(?!e/)(?P<id>[\w-]+)(?:/.*)?", re.A
)
# Any other ending is more likely a file's, as in “README.md”, unless a path follows.
BARE_ADDRESS = re.compile(
    r"""(?: www\.[\w.-]+ | [\w.-]+\.(?:com|org|net|io|dev|edu|gov|ai|co) | [\w.-]+\.(?!js)[a-z]{2,}(?=/) )
    (?::\d+)? (?:[/?#].*)?""",
    re.I | re.X,
)
TRACKING = re.compile(r"(utm_\w+|fbclid|gclid|dclid|msclkid|yclid|igshid|mc_[ce]id|_hsenc|_hsmi|ref_src)(=|$)", re.I)


class NoSuchFile(Invalid):
    """An error for a path that leads to no file."""


@dataclass(frozen=True)
class Reference:
    source: str
    kind: str = ""
    key: str = ""
    url: str = ""
    external_id: str = ""
    metadata: JsonObject = field(default_factory=dict)


NOTE = Reference(Source.NOTE)


def read_reference(pasted: str) -> Reference:
    """Return what the text refers to. Anything that is not one link or one file's path is a note."""
    text = pasted.strip()
    if "\n" in text:
        return NOTE
    if text.strip("\"'").startswith(("/", "~/", "file://")):
        return _file(text.strip("\"'"))
    if wrapped := re.fullmatch(r"<([^|>\s]+)(?:\|[^>]*)?>|\[[^\]]*\]\((\S+)\)|[\"“'`](\S+)[\"”'`]", text):
        text = next(filter(None, wrapped.groups()))
    has_scheme = text.lower().startswith(("http://", "https://"))
    if len(text.split()) != 1 or (len(text) > MAX_URL and not has_scheme):
        return NOTE
    if short := GITHUB_SHORT.fullmatch(text):
        return github_reference(**short.groupdict())
    if not has_scheme and not BARE_ADDRESS.fullmatch(text):
        return NOTE
    url = (text if has_scheme else f"https://{text}").rstrip(",;")
    if url.count(")") > url.count("("):  # The URL was copied out of a sentence.
        url = url.rstrip(".").removesuffix(")")
    # A page's address may end in a dot, as in “/wiki/Acme_Inc.”. Those of the services never do.
    parts = _split(url.rstrip("."))
    return _github(parts) or _slack(parts) or _drive(parts) or web_reference(url)


def links_in(pasted: str) -> list[str]:
    """Return the links and paths in a text that holds nothing else: one a line, in a list, or between spaces."""
    found = []
    for line in filter(None, (BULLET.sub("", each).strip() for each in pasted.splitlines())):
        if not all(map(_is_link, links := [line] if _is_link(line) else line.split())):
            return []
        found += links
        if len(found) > MAX_LINKS_AT_ONCE:
            raise Invalid(_("Paste at most 50 links at a time."))
    return found


def _is_link(text: str) -> bool:
    try:
        return read_reference(text) is not NOTE
    except NoSuchFile:
        return True  # Adding it says so, where a note of the whole list would hide the slip.
    except Refused:
        return False


def github_host() -> str:
    """Return the host of the configured API's pages. That is github.com unless the API is an Enterprise one."""
    api = urlsplit(GITHUB_API_URL.get())
    if api.path.endswith("/api/v3") or api.netloc.endswith(".ghe.com"):
        return api.netloc.lower().removeprefix("api.")
    return "github.com"


def github_reference(
    owner: str, repo: str, number: str | int | None = None, sha: str | None = None, kind: str | None = None
) -> Reference:
    facts: JsonObject = {"host": github_host(), "owner": owner, "repo": repo}
    if sha:
        facts["sha"] = sha = sha.lower()
        kind, name, path = COMMIT, f"@{sha}", f"commit/{sha}"
    else:
        facts["number"] = number = int(number or 0)
        kind = PULL_REQUEST if (kind or "").lower().startswith("pull") else ISSUE
        name, path = f"#{number}", f"{'issues' if kind == ISSUE else 'pull'}/{number}"
    key = f"{facts['host']}/{owner}/{repo}{name}".lower()
    url = f"https://{facts['host']}/{owner}/{repo}/{path}"
    return Reference(Source.GITHUB, kind, f"github:{key}", url, f"{owner}/{repo}{name[:13]}", facts)


def github_repository_of(remote_url: str) -> str:
    """Return `owner/name` if the git remote is on our GitHub, also through a host alias of the user's ssh."""
    if not (found := REMOTE.fullmatch(remote_url)):
        return ""
    ours = re.compile(rf"(?:www\.|ssh\.)?{re.escape(github_host().partition(':')[0])}(?:-\w+)?", re.I)
    is_ssh = "ssh" in found["scheme"].lower() if found["scheme"] else found["separator"].startswith(":")
    is_ours = ours.fullmatch(found["host"]) or (is_ssh and ours.fullmatch(real_host(found["host"])))
    return found["name"] if is_ours else ""


def slack_reference(host: str, channel: str, ts: str) -> Reference:
    digits, channel = ts.replace(".", ""), channel.upper()
    workspace = "" if host in ("slack.com", "app.slack.com") else host.partition(".")[0]
    facts = {"workspace": workspace, "channel": channel, "ts": f"{digits[:-6]}.{digits[-6:]}"}
    url = f"https://{host if workspace else 'slack.com'}/archives/{channel}/p{digits}"
    return Reference(Source.SLACK, "thread", f"slack:{channel}:{digits}", url, f"{channel}:{digits}", facts)


def web_reference(url: str) -> Reference:
    from w3lib.url import canonicalize_url  # noqa: PLC0415 - every process loads this module, and few need it

    parts = _split(url)
    query = "&".join(each for each in parts.query.split("&") if each and not TRACKING.match(each))
    # Only a single-page app's fragment names another page.
    route = parts.fragment if parts.fragment.startswith(("/", "!")) else ""
    parts = parts._replace(netloc=parts.netloc.rpartition("@")[2].lower(), query=query)
    plain = urlsplit(canonicalize_url(parts.geturl()))
    host = plain.netloc.removeprefix("www.").removesuffix(":443" if parts.scheme == "https" else ":80").rstrip(".")
    key = f"url:{host}{plain.path.rstrip('/')}?{plain.query}#{route.strip('!/')}"
    if len(key) > MAX_URL:
        raise Invalid(_("A URL has at most 4,000 characters."))
    return Reference(Source.URL, key=key, url=parts.geturl())


def _split(url: str) -> SplitResult:
    if len(url) > MAX_URL:
        raise Invalid(_("A URL has at most 4,000 characters."))
    try:
        parts = urlsplit(url)
        if parts.hostname and parts.port != 0 and parts.hostname.encode("idna"):
            return parts
    except ValueError:
        pass
    raise Invalid(_("“%(url)s” is not a valid URL; check its host and port.") % {"url": url[:200]})


def _github(parts: SplitResult) -> Reference | None:
    is_ours = parts.netloc.rpartition("@")[2].lower().removeprefix("www.").removesuffix(":443") == github_host()
    in_api = parts.geturl().removeprefix(f"{GITHUB_API_URL.get()}/repos")
    found = GITHUB_PATH.fullmatch(in_api) or (is_ours and GITHUB_PATH.fullmatch(parts.path))
    return github_reference(**found.groupdict()) if found else None


def _slack(parts: SplitResult) -> Reference | None:
    host = parts.hostname or ""
    if not f".{host}".endswith(".slack.com") or not (found := SLACK_PATH.fullmatch(parts.path)):
        return None
    root = parse_qs(parts.query).get("thread_ts", [""])[0]
    return slack_reference(host, found["channel"], root if re.fullmatch(r"\d{10}\.\d{6}", root) else found["ts"])


def _drive(parts: SplitResult) -> Reference | None:
    if parts.hostname not in ("docs.google.com", "drive.google.com"):
        return None
    if found := DRIVE_PATH.fullmatch(parts.path):
        type, file_id = found["type"], found["id"]
    else:
        type, file_id = "file", parse_qs(parts.query).get("id", [""])[0]
        if not parts.path.endswith(("/open", "/uc")) or not re.fullmatch(r"[\w-]+", file_id, re.A):
            return None
    url = f"https://{'drive' if type == 'file' else 'docs'}.google.com/{type}/d/{file_id}"
    if type == "spreadsheets" and (tab := re.search(r"\bgid=([1-9]\d{0,11})", parts.fragment or parts.query)):
        facts = {"type": type, "tab": tab[1]}
        return Reference(
            Source.DRIVE, "doc", f"gdrive:{file_id}:{tab[1]}", f"{url}/edit#{tab[0]}", file_id[:500], facts
        )
    return Reference(Source.DRIVE, "doc", f"gdrive:{file_id}", url, file_id[:500], {"type": type})


def _file(text: str) -> Reference:
    """Return the reference of a path. “/api/users returns 500” is a note, but a mistyped path is an error."""
    is_url = text.startswith("file://")
    if provenance.current().is_agent:  # An agent would get to read a file without asking.
        if is_url:
            raise Forbidden(_("Only a person can add a file; add its text as a note instead."))
        return NOTE
    path = os.path.expanduser(unquote(urlsplit(text).path) if is_url else text.replace("\\ ", " "))
    if not os.path.exists(path) and not is_url and not _is_meant_as_path(path):
        return NOTE
    file = readable_file(path)
    return Reference(Source.FILE, key=f"file:{file}", url=file.as_uri(), metadata={"path": str(file)})


def _is_meant_as_path(text: str) -> bool:
    """Tell a path from a sentence, a route or a command, which may begin with a slash too."""
    has_ending = bool(re.search(r"[^/\s]\.[A-Za-z]\w{0,7}(:\d+){0,2}$", text))
    is_on_disk = os.path.isdir("/" + text.split("/")[1]) if text.count("/") > 1 else False
    if " " not in text:
        return has_ending or is_on_disk or text.count("/") > 2
    return has_ending and is_on_disk and not re.search(r" (/|~/|\w+://)|\.\w+ ", text)


def readable_file(path: str) -> Path:
    if not os.path.isfile(path):
        raise NoSuchFile(_("There is no file %(path)s; give the full path of one.") % {"path": path})
    file = Path(path).resolve()
    if file.parent == settings.DATA_DIR.resolve():
        raise Invalid(_("%(path)s is one of Agentic’s own files, which hold its secrets.") % {"path": path})
    return file
