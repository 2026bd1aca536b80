"""Commands that a plan may not hold. It is a seat belt against a model's slips, and no sandbox."""

import re

from django.utils.translation import gettext as _

WORD = r"(?<![\w.-])"
# The arguments of one simple command, of a bounded length so that the search stays linear.
LATER = r"[^;&|\n]{0,1000}?"
DENIED = {
    "rm -rf": rf"{WORD}rm(?={LATER}\s(?:-[a-z]*r|--recursive))(?={LATER}\s(?:-[a-z]*f|--force))\s",
    "sudo": rf"{WORD}(?:sudo|doas)(?![\w./-])",
    "chmod 777": rf"{WORD}chmod\s{LATER}(?<!\S)(?:[0-7]?777|(?:a|ugo)[+=]rwx)(?!\d)",
    "curl | sh": rf"{WORD}(?:curl|wget)\s[^;\n]{{0,1000}}?\|\s*(?:env\s+)?(?:\S*/)?(?:ba|z|da|k)?sh\b"
    rf"|{WORD}(?:(?:ba|z|da|k)?sh|eval|source)\s{LATER}(?:[$<]\(|`)\s*(?:curl|wget)\s",
}


def denial_of(command: str) -> str:
    """Return why a plan may not hold this command, or ""."""
    plain = re.sub(r"""\\\n|["'\\]""", "", command)
    found = (name for name, pattern in DENIED.items() if re.search(pattern, plain, re.IGNORECASE))
    return next((_("A plan may not run “%(name)s”.") % {"name": name} for name in found), "")
