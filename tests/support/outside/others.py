from urllib.parse import quote

from tests.support.outside.http import Answer, Site, redirect

SIGN_IN = "<html><title>Sign in - Accounts</title><form><input type=email><input type=password></form></html>"


class Drive(Site):
    TOKEN = "ya29.not-a-real-token"

    def __init__(self):
        super().__init__()
        self.documents = {}

    def document(self, name, text, is_shared=True):
        self.documents[pk := f"1Doc-{len(self.documents)}_x"] = (name, text, is_shared)
        return f"https://docs.google.com/document/d/{pk}/edit"

    def answer(self, request):
        if request.path == "/ServiceLogin":
            return Answer(SIGN_IN)
        if not (found := self.documents.get(request.path.split("/")[4 if "/v3/" in request.path else 3])):
            return Answer("Not found", 404)
        name, text, is_shared = found
        if "/v3/" not in request.path:
            disposition = f"attachment; filename=\"x.txt\"; filename*=UTF-8''{quote(name)}.txt"
            headers = {"Content-Type": "text/plain", "Content-Disposition": disposition}
            return Answer(f"\ufeff{text}", headers=headers) if is_shared else redirect("/ServiceLogin")
        if request.headers.get("authorization") != f"Bearer {self.TOKEN}":
            return Answer({"error": {"code": 401}}, 401)
        if request.path.endswith("/export"):
            return Answer(text, headers={"Content-Type": request.values["mimeType"]})
        return Answer({"name": name, "mimeType": "application/vnd.google-apps.document"})


class Search(Site):
    """DuckDuckGo's page at /html/, and SearXNG's JSON at /search."""

    def __init__(self):
        super().__init__()
        self.results = []

    def answer(self, request):
        if request.path == "/search":
            return Answer({"results": [{"url": url} for url in self.results], "unresponsive_engines": []})
        row = '<div class="result web-result {}"><h2><a class="result__a" href="{}">A result</a></h2></div>'
        rows = [row.format("", f"//duckduckgo.com/l/?uddg={quote(url, '')}&amp;rut=1") for url in self.results]
        return Answer(f'<div id="links">{row.format("result--ad", f"{self.url}/advert")}{"".join(rows)}</div>')


class Context7(Site):
    LIBRARIES = [
        {"id": "/someone/auth-helpers", "title": "Auth Helpers", "versions": []},
        {"id": "/nextauthjs/next-auth", "title": "Auth.js", "versions": ["v4.24.0", "v5.0.0", "v5.2.1", "v5.10.0"]},
    ]

    def answer(self, request):
        if not request.values.get("query"):
            return Answer({"error": "validation_error", "message": "query is required"}, 400)
        if request.path == "/api/v2/libs/search":
            return Answer({"results": self.LIBRARIES})
        code = [{"language": "js", "code": f"// {request.values['libraryId']}\nconst help = ```;"}]
        snippet = {"codeTitle": "Sign in", "codeDescription": "Starts a session.", "codeList": code}
        guide = {"pageId": "https://authjs.example/guide", "breadcrumb": "Sessions", "content": "They last 30 days."}
        return Answer({"codeSnippets": [snippet | {"codeId": "https://authjs.example/code"}], "infoSnippets": [guide]})
