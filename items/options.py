"""The settings of sources and of refreshing."""

from urllib.parse import urlsplit

from django.conf import settings
from django.utils.translation import gettext_lazy as _

from items.refresh.policy import parse_policy
from tasks.lib.options import Option, folder, whole_number

SUGGESTED_POLICY = "1d=1h,7d=6h,30d=1d,*=7d"


def base_url(text: str) -> str:
    parts = urlsplit(text)
    is_plain = not (parts.query or parts.fragment or parts.username or " " in text) and parts.port != 0
    if parts.scheme not in ("http", "https") or not parts.hostname or not is_plain:
        raise ValueError(_("a URL such as https://example.com/api, with no password or query"))
    return text.rstrip("/")


def optional_url(text: str) -> str:
    return text and base_url(text)


def hosts(text: str) -> set[str]:
    return set(text.lower().replace(",", " ").split())


GITHUB_LOGIN = Option(
    "github_login", str, "", _("Your GitHub login"), _("Blank means the one that the token belongs to."), page="sources"
)
GITHUB_API_URL = Option(
    "github_api_url",
    base_url,
    "https://api.github.com",
    _("GitHub API"),
    _("For GitHub Enterprise Server, https://HOST/api/v3."),
    page="sources",
)
SLACK_API_URL = Option("slack_api_url", base_url, "https://slack.com/api", _("Slack API"), "", page="sources")
DRIVE_API_URL = Option(
    "drive_api_url",
    base_url,
    "https://www.googleapis.com/drive/v3",
    _("Drive API"),
    _("Used with a token."),
    page="sources",
)
DRIVE_EXPORT_URL = Option(
    "drive_export_url", base_url, "https://docs.google.com", _("Drive exports"), _("Used without one."), page="sources"
)
DUCKDUCKGO_URL = Option("duckduckgo_url", base_url, "https://html.duckduckgo.com", "DuckDuckGo", "", page="sources")
SEARXNG_URL = Option(
    "searxng_url", optional_url, "", "SearXNG", _("With it, research searches there instead."), page="sources"
)
CONTEXT7_URL = Option(
    "context7_url",
    base_url,
    settings.ENVIRONMENT.get("CONTEXT7_URL", "").strip() or "https://context7.com/api",
    _("Context7 API"),
    _("Where library docs come from."),
    page="sources",
)
FETCH_TIMEOUT = Option(
    "fetch_timeout", whole_number(1, 600), "20", _("Time limit"), _("In seconds, for one request."), page="sources"
)
TRUSTED_HOSTS = Option(
    "trusted_hosts",
    hosts,
    "",
    _("Trusted private hosts"),
    _("An agent’s link, a search result or a redirect may lead to these, each a host or host:port."),
    page="sources",
)
GITHUB_REFRESH_POLICY = Option("github_refresh_policy", parse_policy, "", _("GitHub’s policy"), "", page="")
SLACK_REFRESH_POLICY = Option("slack_refresh_policy", parse_policy, "", _("Slack’s policy"), "", page="")
POLICIES = {"github": GITHUB_REFRESH_POLICY, "slack": SLACK_REFRESH_POLICY}
ITEM_REFRESH_TICK = Option(
    "item_refresh_tick",
    whole_number(0, 7 * 24 * 3600),
    "300",
    _("Time between passes"),
    _("Seconds between looks for items that are due. 0 stops them."),
    page="refresh",
)
ARTIFACTS_DIR = Option(
    "artifacts_dir",
    folder,
    str(settings.DATA_DIR / "artifacts"),
    _("Artifacts folder"),
    _("Where research and library docs write their files."),
    overridable=False,
)
