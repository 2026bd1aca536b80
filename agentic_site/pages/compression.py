from django.http import HttpRequest, HttpResponseBase
from django.middleware.gzip import GZipMiddleware

COMPRESSED = ("text/html", "text/css", "text/javascript", "image/svg+xml")


class CompressPages(GZipMiddleware):
    """For a phone's connection. A stream or a download is left as it is."""

    def process_response(self, request: HttpRequest, response: HttpResponseBase) -> HttpResponseBase:
        if response.status_code == 206 or not response.get("Content-Type", "").startswith(COMPRESSED):
            return response
        del response["ETag"]  # It would turn weak, which WhiteNoise never matches. Last-Modified stays.
        return super().process_response(request, response)
