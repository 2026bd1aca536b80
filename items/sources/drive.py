"""Fetches from Google Drive: through its API with a token, else through the export that a shared link allows."""

from pathlib import PurePath

from django.utils.http import parse_header_parameters
from django.utils.translation import gettext as _

from items.errors import FetchFailed, ServiceFailed
from items.models import Item
from items.net import credentials, limits
from items.net.http import Reply, Service, bearer
from items.options import DRIVE_API_URL, DRIVE_EXPORT_URL
from items.sources.base import Fetched, Progress, documented_shape
from items.sources.web import HTML_TYPES, text_of

NATIVE = "application/vnd.google-apps."
EXPORTED_AS = {"document": "text/markdown", "spreadsheet": "text/csv", "presentation": "text/plain"}
SHARED_EXPORTS = {
    "document": "/document/d/{}/export?format=txt",
    "spreadsheets": "/spreadsheets/d/{}/export?format=csv",
    "presentation": "/presentation/d/{}/export/txt",
    "file": "/uc?export=download&id={}",
}


def fetch(item: Item, progress: Progress) -> Fetched:
    token = credentials.secret(credentials.DRIVE)
    return _with_token(item.external_id, token) if token and "tab" not in item.metadata else _shared(item)


def _shared(item: Item) -> Fetched:
    drive = Service("Drive", DRIVE_EXPORT_URL.get())
    tab = f"&gid={item.metadata['tab']}" if "tab" in item.metadata else ""
    reply = drive.get(SHARED_EXPORTS[item.metadata["type"]].format(item.external_id) + tab)
    if reply.status in (401, 403) or (reply.status == 200 and reply.media_type in HTML_TYPES):
        if tab:  # The API exports only the first.
            raise FetchFailed(_("A tab of a private sheet cannot be read; share it by link, or paste its text."))
        raise FetchFailed(_("The document is private; share it by link, set AGENTIC_DRIVE_TOKEN, or paste its text."))
    if reply.status >= 300:
        raise reply.failure()
    parameters = parse_header_parameters(reply.headers.get("content-disposition", ""))[1]
    return Fetched(PurePath(parameters.get("filename", "")).stem, text_of(reply), metadata={"is_plain": True})


def _with_token(file_id: str, token: str) -> Fetched:
    drive = Service("Drive", DRIVE_API_URL.get(), bearer(token))
    with documented_shape("Drive"):
        file = _ask(drive, f"/files/{file_id}", fields="name,mimeType", supportsAllDrives="true").json()
        title, type = file["name"].strip(), file["mimeType"]
        if exported := EXPORTED_AS.get(type.removeprefix(NATIVE)):
            reply = _ask(drive, f"/files/{file_id}/export", mimeType=exported)
        else:
            reply = _ask(drive, f"/files/{file_id}", alt="media", supportsAllDrives="true")
    if reply.media_type in HTML_TYPES and type not in HTML_TYPES:
        raise FetchFailed(_("Drive sent a web page in place of the document."))
    return Fetched(title, text_of(reply), metadata={"is_plain": (exported or type) != "text/markdown"})


def _ask(drive: Service, path: str, **query: str) -> Reply:
    reply = drive.get(path, params=query, scope="drive")
    if reply.status == 401:
        raise ServiceFailed(_("Drive refused the token (401); renew AGENTIC_DRIVE_TOKEN."))
    if reply.status == 403 and b"ratelimitexceeded" in reply.body.lower():
        raise limits.hold("drive", "Drive", reply.headers)
    if reply.status in (403, 404):
        raise FetchFailed(_("%(answer)s The token may not read it, or it has no text.") % {"answer": reply.failure()})
    if reply.status >= 300:
        raise reply.failure()
    return reply
