"""Tells a login page from an article. No one sign is enough: articles are about logins, and have login boxes."""

import re
from typing import TYPE_CHECKING

if TYPE_CHECKING:
    from lxml.html import HtmlElement

LOGIN_WORD = r"(\w+[._-])?(log_?in|sign[_-]?in|logon|sso|saml2?|oauth2?|authorize|servicelogin)(\.\w+)?"
ADDRESS = re.compile(rf"^(accounts|auth|login|sso|signin)\.|^[^/]*/{LOGIN_WORD}/|/{LOGIN_WORD}/?$", re.I)
MANUAL = re.compile(r"\b(docs?|blog|help|guides?|wiki)\b", re.I)
TITLE = re.compile(
    r"""(^|[|·:–-]\ *) (please\ )?
    ((log|sign)[\ -]?(in|on)(\ (to|with|required)\b.*)? | just\ a\ moment | (your\ )?session\ (has\ )?expired)
    \W*? ($|[|·:–-])""",
    re.I | re.X,
)
BUTTON = re.compile(r"\b((sign|log)[ -]?in|continue) with\b|single sign-on", re.I)
FIELD = "//input[translate(@type, 'PASWORDEMIL', 'paswordemil') = '{}']"
IN_THE_MIDDLE = "[ancestor::form][not(ancestor::header | ancestor::nav | ancestor::aside | ancestor::footer)]"
SHORT, SMALL_PRINT = 500, 3000


def is_login_address(host_and_path: str) -> bool:
    return bool(ADDRESS.search(host_and_path)) and not MANUAL.search(host_and_path)


class Signs:
    """The signs of a login on a page. Read them before the text is extracted, which alters the page."""

    def __init__(self, page: "HtmlElement", *titles: str) -> None:
        self.says_so = any(map(TITLE.search, titles))
        has_button = any(BUTTON.search(each.text_content()[:100]) for each in page.xpath("//button | //form//a"))
        self.asks = has_button or bool(page.xpath(FIELD.format("password")))
        self.asks_email = bool(page.xpath(FIELD.format("email")))
        self.is_a_form = bool(page.xpath(FIELD.format("password") + IN_THE_MIDDLE)) and not page.xpath("//article")

    def is_login(self, text: str) -> bool:
        is_short = len(text) < (SMALL_PRINT if self.is_a_form else SHORT)
        return self.says_so + (self.asks or (self.says_so and self.asks_email)) + is_short > 1
