from django.http import HttpRequest, HttpResponseBase
from django.middleware.gzip import GZipMiddleware

COMPRESSED = ("text/html", "text/css", "text/javascript", "image/svg+xml")


class CompressPages(GZipMiddleware):
    """Compresses pages and static text, for a phone's connection. Streams and downloads are left as they are."""

    def process_response(self, request: HttpRequest, response: HttpResponseBase) -> HttpResponseBase:
        if response.status_code == 206 or not response.get("Content-Type", "").startswith(COMPRESSED):
            return response
        del response["ETag"]  # Compressing would make it weak, which WhiteNoise never matches. Last-Modified stays.
        return super().process_response(request, response)
