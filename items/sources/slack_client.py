"""A client for Slack's Web API, where a failure usually comes as HTTP 200."""

from datetime import timedelta

from django.db import transaction
from django.utils import timezone
from django.utils.translation import gettext as _
from django.utils.translation import gettext_lazy

from items.errors import FetchFailed, ServiceFailed
from items.models import SlackName
from items.net import credentials, limits
from items.net.http import Content, Service, bearer
from items.options import SLACK_API_URL
from tasks.lib.json_types import JsonObject

NAMES_KEPT = timedelta(days=7)
TOKEN_ERRORS = ("invalid_auth", "not_authed", "token_revoked", "token_expired", "account_inactive")
ADVICE = {
    "channel_not_found": gettext_lazy("The channel is not in the token’s workspace, or the token may not see it."),
    "not_in_channel": gettext_lazy("Join the channel, or use a user token."),
    "thread_not_found": gettext_lazy("The message was deleted, or the link is wrong."),
    "missing_scope": gettext_lazy("The token lacks a permission."),
}


class SlackRefused(FetchFailed):
    def __init__(self, code: str, needed: str) -> None:
        words = [_("Slack answered “%(code)s”.") % {"code": code}, str(ADVICE.get(code, ""))]
        super().__init__(" ".join(filter(None, [*words, needed and _("It needs %(scope)s.") % {"scope": needed}])))
        self.code = code


class Slack:
    def __init__(self) -> None:
        token, cookie = credentials.secret(credentials.SLACK), credentials.secret(credentials.SLACK_COOKIE)
        if not token:
            raise ServiceFailed(_("There is no Slack token; set SLACK_TOKEN and restart."))
        if token.startswith("xoxc-") and not cookie:
            raise ServiceFailed(_("A browser’s token (xoxc-) needs its cookie; set SLACK_COOKIE and restart."))
        secrets = bearer(token) | ({"Cookie": f"d={cookie.removeprefix('d=')}"} if cookie else {})
        self.service = Service("Slack", SLACK_API_URL.get(), secrets)
        self._names: dict[str, SlackName] = {}

    def call(self, method: str, *, writes: bool = False, **arguments: str | int) -> JsonObject:
        scope = f"slack:{method}"  # Each method has a limit of its own.
        content = Content(data=arguments) if writes else Content(params=arguments)
        reply = self.service.request("POST" if writes else "GET", f"/{method}", scope=scope, **content)
        if reply.status >= 300 and reply.media_type != "application/json":
            raise reply.failure()
        if (answer := reply.json())["ok"]:
            return answer
        code, needed = (self.service.without_secrets(answer.get(name, "")) for name in ("error", "needed"))
        if code == "ratelimited":
            raise limits.hold(scope, "Slack", reply.headers)
        if code in TOKEN_ERRORS:
            raise ServiceFailed(_("Slack refused the token (%(code)s); renew SLACK_TOKEN.") % {"code": code})
        raise SlackRefused(code, needed)

    def named(self, slack_id: str) -> SlackName:
        """Return a user's or a channel's name. If Slack will not tell it, the last known one stays."""
        if slack_id not in self._names:
            known = SlackName.objects.filter(pk=slack_id[:50]).first() or SlackName(pk=slack_id[:50])
            if not known.name or known.fetched_at < timezone.now() - NAMES_KEPT:
                self._look_up(known)
            self._names[slack_id] = known
        return self._names[slack_id]

    def _look_up(self, known: SlackName) -> None:
        try:
            if known.pk[0] in "CGD":
                known.name = self.call("conversations.info", channel=known.pk)["channel"].get("name", "")[:200]
            else:
                user = self.call("users.info", user=known.pk)["user"]
                profile = user.get("profile", {})
                known.name = (user.get("real_name") or profile.get("real_name") or user["name"])[:200]
                known.email = (profile.get("email") or "")[:254]
                known.is_bot = bool(user.get("is_bot")) or known.pk == "USLACKBOT"
        except SlackRefused:
            return
        with transaction.atomic():
            known.save()
