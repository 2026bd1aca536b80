import io
import re
from collections.abc import Iterable

from django.utils.translation import gettext as _

from tasks.lib.errors import Invalid
from tasks.lib.git import git, run_git

MAX_BYTES = 5 * 1024 * 1024
OBJECT = re.compile(r"[0-9a-f]{40}(?:[0-9a-f]{24})?")


def object_id(text: str) -> str:
    if not OBJECT.fullmatch(text):
        raise Invalid(_("That is no version of a file."))
    return text


def size_of(store: str, blob: str) -> int:
    """Return a blob's size in bytes. The absent side of a diff has no blob, and is empty."""
    return int(git(store, "cat-file", "-s", object_id(blob))) if blob else 0


def read_blob(store: str, blob: str) -> bytes:
    if size_of(store, blob) > MAX_BYTES:
        raise Invalid(_("The file has over 5 MB, which is the limit; open it in your editor."))
    return run_git(store, "cat-file", "blob", blob).stdout if blob else b""


def read_blobs(store: str, blobs: Iterable[str], most_bytes: int) -> dict[str, bytes]:
    """Read each blob that has up to `most_bytes`, with two calls of git."""
    if not (asked := "".join(f"{each}\n" for each in set(blobs))):
        return {}
    listed = (line.split() for line in git(store, "cat-file", "--batch-check", stdin=asked).splitlines())
    sizes = {row[0]: int(row[2]) for row in listed if row[1] == "blob" and int(row[2]) <= most_bytes}
    output = io.BytesIO(run_git(store, "cat-file", "--batch", stdin="".join(f"{each}\n" for each in sizes)).stdout)
    return {blob: output.read(size + 1)[:-1] for blob, size in sizes.items() if output.readline()}


def lines_of(data: bytes) -> list[str]:
    """Split a file into lines as git does. A byte that is not UTF-8 is shown by its code."""
    return data.decode(errors="backslashreplace").removesuffix("\n").split("\n") if data else []
