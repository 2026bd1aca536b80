"""Slack's Web API, as its documentation describes it."""

import itertools
import time

from tests.support.outside.http import Answer, Site

CHANNEL = "C024BE91L"
USERS = {
    "U01ANA": {"name": "ana.r", "real_name": "Ana Ruiz", "profile": {"email": "ana@example.com"}},
    "U02BEN": {"name": "bko", "real_name": "Ben Köhler", "profile": {}},
    "U03BOT": {"name": "deploy", "real_name": "Deploy", "profile": {}, "is_bot": True},
}


def refusal(code, **more):
    return Answer({"ok": False, "error": code, **more})


class Slack(Site):
    TOKEN = "xoxp-not-a-real-token"

    def __init__(self):
        super().__init__()
        self.threads, self.sent, self.users, self.page_size = {}, [], dict(USERS), 1000
        self._seconds = itertools.count(int(time.time()) - 3600)

    def thread(self, text="Totals are off by a cent", user="U01ANA"):
        """Returns its link."""
        root = f"{next(self._seconds)}.000100"
        self.threads[root] = [{"ts": root, "user": user, "text": text}]
        return self.link(root)

    def reply(self, link, text, user="U02BEN", **fields):
        root, ts = f"{link[-16:-6]}.{link[-6:]}", f"{next(self._seconds)}.000200"
        self.threads[root][0]["thread_ts"] = root
        self.threads[root].append(
            {"ts": ts, "thread_ts": root, "text": text, **({"user": user} if user else {}), **fields}
        )
        return self.link(ts)

    def link(self, ts):
        return f"https://acme.slack.com/archives/{CHANNEL}/p{ts.replace('.', '')}"

    def answer(self, request):
        if request.headers.get("authorization") != f"Bearer {self.TOKEN}":
            return refusal("invalid_auth")
        values, method = request.values, request.path.removeprefix("/api/")
        members = [{"id": pk, **each} for pk, each in self.users.items()]
        if method.startswith("conversations.") and values.get("channel", CHANNEL) != CHANNEL:
            return refusal("channel_not_found")
        match method:
            case "conversations.replies":
                return self._replies(values)
            case "conversations.info":
                return Answer({"ok": True, "channel": {"id": CHANNEL, "name": "billing"}})
            case "users.info" | "users.lookupByEmail":
                found = [
                    each
                    for each in members
                    if values.get("user", values.get("email")) in (each["id"], each["profile"].get("email"))
                ]
                return Answer({"ok": True, "user": found[0]}) if found else refusal("user_not_found")
            case "users.list":
                return Answer({"ok": True, "members": members})
            case "conversations.open":
                return Answer({"ok": True, "channel": {"id": f"D{values['users']}"}})
            case "chat.postMessage":
                self.sent.append(values)
                return Answer({"ok": True, "ts": "1700000000.000300"})
        return refusal("unknown_method")

    def _replies(self, values):
        alone = [[each] for thread in self.threads.values() for each in thread if each["ts"] == values["ts"]]
        if not (thread := self.threads.get(values["ts"]) or next(iter(alone), None)):
            return refusal("thread_not_found")
        start = int(values.get("cursor", 1))
        end = start + min(int(values["limit"]), self.page_size)
        more = {"next_cursor": str(end) if end < len(thread) else ""}
        return Answer({"ok": True, "messages": [thread[0], *thread[start:end]], "response_metadata": more})
