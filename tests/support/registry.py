"""A package registry on loopback, for npm, Python, Cargo and Go, with packages that are made here."""

import base64
import hashlib
import io
import json
import tarfile
import threading
import zipfile
from http.server import BaseHTTPRequestHandler, ThreadingHTTPServer
from pathlib import Path

TOKEN = "registry-token"


class Registry(ThreadingHTTPServer):
    """Its npm packages need `TOKEN`, as a company's do. `downloads` lists the archives that were fetched."""

    request_queue_size = 128  # With fewer, a package manager's connections are dropped and wait a second.

    def __init__(self):
        super().__init__(("127.0.0.1", 0), Handler)
        self.url = f"http://127.0.0.1:{self.server_port}"
        self.pages, self.downloads = {}, []
        self.pages["/cargo/config.json"] = json.dumps({"dl": f"{self.url}/crates"}).encode()
        for name in ("greeting", "farewell"):
            self.add(name)

    def __enter__(self):
        threading.Thread(target=self.serve_forever, kwargs={"poll_interval": 0.02}, daemon=True).start()
        return self

    def __exit__(self, *exception):
        self.shutdown()
        self.server_close()

    def settings(self):
        """The files of a user who installs from here."""
        index = f"{self.url}/simple"
        login = f"{self.url.removeprefix('http:')}/npm/:_authToken={TOKEN}"
        return {
            ".npmrc": f"registry={self.url}/npm/\n{login}\nalways-auth=true\naudit=false\nupdate-notifier=false\n",
            ".yarnrc": f'registry "{self.url}/npm/"\ndisable-self-update-check true\n',
            ".config/uv/uv.toml": f'python-downloads = "never"\n[[index]]\nurl = "{index}"\ndefault = true\n',
            ".config/pip/pip.conf": f"[global]\nindex-url = {index}\nextra-index-url =\n"
            "disable-pip-version-check = true\n",
            ".config/go/env": f"GOPROXY={self.url}/go\nGOSUMDB=off\nGOTOOLCHAIN=local\n",
            ".cargo/config.toml": '[source.crates-io]\nreplace-with = "own"\n'
            f'[source.own]\nregistry = "sparse+{self.url}/cargo/"\n',
        }

    def add(self, name, modules=0):
        """A package of each kind, whose `WORD` is its name. `modules` makes it larger."""
        filler = {f"part{number}": f"VALUE = {number}\n" * 200 for number in range(modules)}
        manifest = json.dumps({"name": name, "version": "1.0.0"})
        scripts = {f"{each}.js": f"// {name}\n{text}" for each, text in filler.items()}
        self.add_to_npm({"package.json": manifest, "index.js": f"exports.WORD = '{name}';\n", **scripts})
        self._add_wheel(
            name, {"__init__.py": f"WORD = '{name}'\n"} | {f"{each}.py": text for each, text in filler.items()}
        )
        self._add_crate(name)
        self._add_module(name)

    def add_installed(self, folder):
        """A real npm package, from where it is installed."""
        files = (path for path in Path(folder).rglob("*") if path.is_file())
        self.add_to_npm({str(path.relative_to(folder)): path.read_bytes() for path in files})

    def add_to_npm(self, files):
        manifest, archive = json.loads(files["package.json"]), _tar("package", files)
        name, version = manifest["name"], manifest["version"]
        self.pages[path := f"/npm/{name}/-/{name}-{version}.tgz"] = archive
        integrity = f"sha512-{base64.b64encode(hashlib.sha512(archive).digest()).decode()}"
        dist = {"tarball": self.url + path, "integrity": integrity, "shasum": hashlib.sha1(archive).hexdigest()}
        listing = {"name": name, "dist-tags": {"latest": version}, "versions": {version: manifest | {"dist": dist}}}
        self.pages[f"/npm/{name}"] = json.dumps(listing).encode()

    def _add_wheel(self, name, modules):
        info = f"{name}-1.0.0.dist-info"
        files = {f"{name}/{each}": text for each, text in modules.items()} | {
            f"{info}/METADATA": f"Metadata-Version: 2.1\nName: {name}\nVersion: 1.0.0\n",
            f"{info}/WHEEL": "Wheel-Version: 1.0\nRoot-Is-Purelib: true\nTag: py3-none-any\n",
        }
        archive = _zip(files | {f"{info}/RECORD": "".join(f"{each},,\n" for each in (*files, f"{info}/RECORD"))})
        self.pages[path := f"/files/{name}-1.0.0-py3-none-any.whl"] = archive
        link = f'<a href="{path}#sha256={hashlib.sha256(archive).hexdigest()}">{Path(path).name}</a>'
        self.pages[f"/simple/{name}/"] = f"<!DOCTYPE html><html><body>{link}</body></html>".encode()

    def _add_crate(self, name):
        files = {"Cargo.toml": f'[package]\nname = "{name}"\nversion = "1.0.0"\n'}
        archive = _tar(f"{name}-1.0.0", files | {"src/lib.rs": f'pub const WORD: &str = "{name}";\n'})
        self.pages[f"/crates/{name}/1.0.0/download"] = archive
        entry = {"name": name, "vers": "1.0.0", "deps": [], "features": {}, "yanked": False}
        entry["cksum"] = hashlib.sha256(archive).hexdigest()
        self.pages[f"/cargo/{name[:2]}/{name[2:4]}/{name}"] = json.dumps(entry).encode()

    def _add_module(self, name):
        module = f"example.com/{name}"
        files = {"go.mod": f"module {module}\n", "word.go": f'package {name}\n\nconst WORD = "{name}"\n'}
        archive = _zip({f"{module}@v1.0.0/{each}": text for each, text in files.items()})
        pages = {"list": b"v1.0.0\n", "v1.0.0.info": b'{"Version": "v1.0.0"}', "v1.0.0.mod": files["go.mod"].encode()}
        self.pages |= {f"/go/{module}/@v/{each}": page for each, page in (pages | {"v1.0.0.zip": archive}).items()}


class Handler(BaseHTTPRequestHandler):
    def do_GET(self):
        page = self.server.pages.get(self.path)
        is_refused = self.path.startswith("/npm/") and self.headers["Authorization"] != f"Bearer {TOKEN}"
        is_archive = self.path.endswith((".tgz", ".whl", ".zip", "/download"))
        body = b"" if is_refused or page is None else page
        self.send_response(401 if is_refused else 404 if page is None else 200)
        kind = "octet-stream" if is_archive else "json"
        self.send_header("Content-Type", "text/html" if self.path.startswith("/simple/") else f"application/{kind}")
        self.send_header("Cache-Control", "max-age=31536000, immutable" if is_archive else "no-cache")
        self.send_header("Content-Length", str(len(body)))
        self.end_headers()
        if self.command == "GET":
            self.server.downloads += [self.path] * bool(is_archive and body)
            self.wfile.write(body)

    do_HEAD = do_GET

    def log_message(self, *arguments):
        pass


def _tar(top, files):
    with tarfile.open(fileobj=(buffer := io.BytesIO()), mode="w:gz") as archive:
        for name, content in files.items():
            data, member = content if isinstance(content, bytes) else content.encode(), tarfile.TarInfo(f"{top}/{name}")
            member.size, member.mode = len(data), 0o755
            archive.addfile(member, io.BytesIO(data))
    return buffer.getvalue()


def _zip(files):
    with zipfile.ZipFile(buffer := io.BytesIO(), "w", zipfile.ZIP_DEFLATED) as archive:
        for name, text in files.items():
            archive.writestr(name, text)
    return buffer.getvalue()
