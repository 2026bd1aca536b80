"""Recognises the variables that hold a secret. It loads no Django, as the supervisor uses it too."""

import re
from collections.abc import Iterable
from urllib.parse import unquote

# Names are matched in upper case, with `_` between their words.
SECRET_NAME = re.compile(
    r"TOKEN(?!IZ)|SECRET|PASSW(OR)?D|PASSPHRASE|CREDENTIAL|COOKIE"
    r"|(?<!HOT)(?<!MON)KEYS?(_|\d*$)"
    r"|(^|_)(AUTH|AUTHORIZATION|BEARER|DSN|JWT|PASS|PAT|SALT|SSHPASS|WEBHOOK|WEBHOOK_URL)$|_PWD$"
)
# Variables with these names only tell about a secret.
PUBLIC_NAME = re.compile(
    r"^GIT_CONFIG_KEY_\d+$|(^|_)(PUBLIC|PUBLISHABLE)_KEY$|TOKEN_(URL|URI|ENDPOINT)$"
    r"|_(ALGORITHM|BACKEND|DIR|DOMAIN|FILE|NAME|PATH|PREFIX|PROVIDER|TTL|TYPE)$"
)
SWITCH = re.compile(r"(?i)true|false|yes|no|on|off|none|null|\d{0,5}")
PATH = re.compile(r"(~|\.{0,2})/.*")
# A base64 key may start with a slash, like a path.
BASE64 = re.compile(r"(?=.*[A-Z])(?=.*[\d+])[A-Za-z\d+/]{32,}={0,2}")
SECRET_VALUE = re.compile(
    r"-----BEGIN [A-Z ]*PRIVATE KEY"
    r"|\b(gh[pousr]_|github_pat_|glpat-|xox[a-z]-|sk-|[sr]k_(live|test)_|whsec_|npm_(?=[A-Za-z\d]{36})|AIza)[\w-]{20}"
    r"|(?i:\bauthorization[:=] *(basic|bearer) )"
)
# Letters mixed with digits, or more letters than a word has.
RANDOM = re.compile(r"(?=[A-Za-z]*\d)(?=\d*[A-Za-z])[A-Za-z\d]{12,}|[A-Za-z]{32,}")
UUID = re.compile(r"(?i)[\da-f]{8}(-[\da-f]{4}){4}")
# Longer than a user's name, which is no secret and is also in paths.
SHORTEST_TOKEN_AS_LOGIN = 40
LOGIN_IN_URL = re.compile(r"(?<=://)([^/\s]+)@")
# In a value that is one URL, the password may hold anything.
PASSWORD_OF_URL = re.compile(r"[\w+.-]+://[^/:]*:(.+)@")
PASSWORD_AS_FIELD = re.compile(r"(?i)(?:password|accountkey|sharedaccesskey)=([^&\s]+)")


def is_secret(name: str, value: str) -> bool:
    """Return whether a variable holds a secret, going by its name or by the form of its value.

    A switch such as `true` is none under any name, and a path only says where a secret is.
    """
    return _is_wholly_secret(name, value.strip()) or any(passwords_in(value))


def secrets_in(variables: Iterable[tuple[str, str]]) -> set[str]:
    """Return the secrets among the values. Of a URL, that is only the password."""
    found = set()
    for name, value in variables:
        if _is_wholly_secret(name, value.strip()):
            found.add(value.strip())
        found |= passwords_in(value)
    return found - {""}


def passwords_in(text: str) -> set[str]:
    """Return the passwords of the URLs and connection strings in `text`, both as written and decoded."""
    written = {login.partition(":")[2] for login in LOGIN_IN_URL.findall(text)} | set(PASSWORD_AS_FIELD.findall(text))
    written |= {each.partition(";")[0] for each in PASSWORD_AS_FIELD.findall(text)}
    if whole := PASSWORD_OF_URL.match(text.strip()):
        written.add(whole[1])
    return written | set(map(unquote, written))


def logins_in(text: str) -> set[str]:
    """Return the passwords of the URLs in `text`, and the tokens that stand in place of a user's name."""
    names = (login.partition(":")[0] for login in LOGIN_IN_URL.findall(text))
    return passwords_in(text) | {name for name in names if len(name) >= SHORTEST_TOKEN_AS_LOGIN}


def looks_random(value: str) -> bool:
    """Return whether a value of a `.env` file looks generated, which makes it a secret under any name."""
    if _is_path(value) or any(passwords_in(value)):
        return False
    return any(map(RANDOM.fullmatch, re.findall(r"[A-Za-z\d]+", value))) or bool(UUID.search(value))


def _is_path(value: str) -> bool:
    return bool(PATH.fullmatch(value)) and not BASE64.fullmatch(value)


def _is_wholly_secret(name: str, value: str) -> bool:
    if SWITCH.fullmatch(value) or _is_path(value):
        return False
    words = re.sub(r"(?<=[a-z])(?=[A-Z])|\W", "_", name).upper()
    return bool((SECRET_NAME.search(words) and not PUBLIC_NAME.search(words)) or SECRET_VALUE.search(value))
