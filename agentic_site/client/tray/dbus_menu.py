"""A flat menu in the com.canonical.dbusmenu protocol, which the panel draws."""

from collections.abc import Mapping
from typing import Any

from agentic_site.client.tray.companion import Row

INTERFACE, PATH = "com.canonical.dbusmenu", "/Menu"
PROPERTIES = {"Version": ("u", 3), "Status": ("s", "normal"), "TextDirection": ("s", "ltr")}
ROOT = 0

# A D-Bus signature, and the values that it describes.
Reply = tuple[str, tuple[object, ...]]
Properties = Mapping[str, tuple[str, object]]


class Menu:
    def __init__(self) -> None:
        self.revision = 0
        self._rows: dict[int, Row] = {}

    def replace(self, rows: tuple[Row, ...]) -> None:
        """Replace the rows. No id is used twice, so a click in an outdated menu cannot reach another task."""
        self._rows = dict(enumerate(rows, max(self._rows, default=ROOT) + 1))
        self.revision += 1

    def answer(self, method: str | None, arguments: tuple[Any, ...]) -> Reply | None:
        match method, arguments:
            case "GetLayout", (parent, depth, _names):
                ids = self._rows if parent == ROOT and depth else ()
                children: list[object] = [("(ia{sv}av)", (each, self._properties(each), [])) for each in ids]
                return "u(ia{sv}av)", (self.revision, (parent, self._properties(parent), children))
            case "GetGroupProperties", (ids, _names):
                return "a(ia{sv})", ([(each, self._properties(each)) for each in ids or self._rows],)
            case "GetProperty", (row_id, name) if name in self._properties(row_id):
                return "v", (self._properties(row_id)[name],)
            case "Event", (row_id, kind, _data, _time):
                if kind == "clicked" and row_id in self._rows:
                    self._rows[row_id].choose()
                return "", ()
            case "EventGroup", (events,):
                for event in events:
                    self.answer("Event", event)
                return "ai", ([],)
            case "AboutToShow", _:
                return "b", (False,)
            case "AboutToShowGroup", _:
                return "aiai", ([], [])
        return None

    def _properties(self, row_id: int) -> Properties:
        if row := self._rows.get(row_id):
            # A single underscore would mark an access key.
            return {"label": ("s", row.label.replace("_", "__")), "enabled": ("b", bool(row.action))}
        return {"children-display": ("s", "submenu")} if row_id == ROOT else {"visible": ("b", False)}
