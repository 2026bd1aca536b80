from collections.abc import Sequence

from django.utils.translation import gettext as _

from tasks.lib.errors import Invalid


def one_of(words: Sequence[str], typed: str, name: str) -> str:
    """Return the choice that was meant, or raise `Invalid`. “In progress” means `in_progress`."""
    word = "_".join(typed.lower().replace("-", " ").split()).replace("canceled", "cancelled")
    if word not in (known := {each.replace("-", "_"): str(each) for each in words}):
        raise Invalid(
            _("%(name)s must be one of %(words)s, not “%(typed)s”.")
            % {"name": name, "words": ", ".join(words), "typed": typed}
        )
    return known[word]
