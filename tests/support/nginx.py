"""The real nginx on loopback, with the configuration that the manual shows."""

import re
import socket
import subprocess
from contextlib import contextmanager, suppress

from django.conf import settings

from tests.support.programs import require_program
from tests.support.server import eventually

FRAME = """
daemon off;
master_process off;
pid nginx.pid;
error_log error.log;
events {{}}
http {{
    access_log access.log;
    {folders}
    {site}
}}
"""


def documented_site(folder, port, upstream):
    site = re.search(r"```nginx\n(.*?)```", (settings.ROOT / "docs/remote.md").read_text(), re.DOTALL)[1]
    ours = {
        "listen 443": f"listen 127.0.0.1:{port}",
        "agentic.example.com": "localhost",
        "/etc/ssl/agentic": str(folder),
        "http://127.0.0.1:8600": upstream,
    }
    for shown, own in ours.items():
        assert shown in site
        site = site.replace(shown, own)
    return site


@contextmanager
def nginx(folder, port, upstream):
    """Its certificate, for localhost, is `fullchain.pem` in `folder`, beside its logs."""
    program = require_program("nginx", "/usr/sbin/nginx")
    certify = "req -x509 -newkey ec -pkeyopt ec_paramgen_curve:prime256v1 -nodes -keyout privkey.pem -out fullchain.pem"
    names = ["-subj", "/CN=localhost", "-addext", "subjectAltName=DNS:localhost"]
    subprocess.run([require_program("openssl"), *certify.split(), *names], cwd=folder, check=True, capture_output=True)
    folders = "".join(f"{kind}_temp_path {kind};" for kind in ("client_body", "proxy", "fastcgi", "uwsgi", "scgi"))
    (folder / "nginx.conf").write_text(FRAME.format(folders=folders, site=documented_site(folder, port, upstream)))

    def is_listening():
        assert process.poll() is None, (folder / "error.log").read_text()
        with suppress(OSError), socket.create_connection(("127.0.0.1", port)):
            return True

    with subprocess.Popen([program, "-p", folder, "-c", "nginx.conf", "-e", "error.log"]) as process:
        try:
            eventually(is_listening)
            yield
        finally:
            process.terminate()
