"""GitHub, Slack, Drive, the search engines, Context7 and the web, as servers on loopback."""

from contextlib import ExitStack

from tests.support.outside.github import GitHub
from tests.support.outside.http import Site
from tests.support.outside.others import Context7, Drive, Search
from tests.support.outside.slack import Slack


class Outside(ExitStack):
    def __init__(self):
        super().__init__()
        self.github, self.slack, self.drive, self.search, self.context7 = (
            self.enter_context(each()) for each in (GitHub, Slack, Drive, Search, Context7)
        )
        # The first stands for the public web. The second is what it is: a private address.
        self.web, self.intranet = self.enter_context(Site()), self.enter_context(Site())
        self.github.log_host = self.web
        self.env = {
            "AGENTIC_GITHUB_API_URL": self.github.url,
            "GH_TOKEN": GitHub.TOKEN,
            "AGENTIC_SLACK_API_URL": f"{self.slack.url}/api",
            "SLACK_TOKEN": Slack.TOKEN,
            "AGENTIC_DRIVE_API_URL": f"{self.drive.url}/drive/v3",
            "AGENTIC_DRIVE_EXPORT_URL": self.drive.url,
            "AGENTIC_DUCKDUCKGO_URL": self.search.url,
            "AGENTIC_CONTEXT7_URL": f"{self.context7.url}/api",
            "AGENTIC_TRUSTED_HOSTS": self.web.url.removeprefix("http://"),
        }
