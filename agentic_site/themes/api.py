from django.http import HttpRequest
from ninja import Router, Schema

from agentic_site.themes import library
from agentic_site.themes.options import THEME

router = Router(tags=["settings"])


class ThemeIn(Schema):
    id: str


class ThemeOut(Schema):
    id: str
    name: str
    is_built_in: bool
    is_current: bool
    problem: str

    @staticmethod
    def resolve_is_current(theme: library.Theme) -> bool:
        return theme.id == THEME.get()


@router.get("/themes", response=list[ThemeOut])
def list_themes(request: HttpRequest) -> list[library.Theme]:
    """Lists the themes. `problem` names the lines of a file that cannot be read."""
    return library.themes()


@router.put("/theme", response=ThemeOut)
def use_theme(request: HttpRequest, body: ThemeIn) -> library.Theme:
    return library.use(body.id)
