from pathlib import Path

import pytest
from asgiref.sync import async_to_sync

SAMPLES = Path(__file__).with_name("samples")


@async_to_sync
async def content_of(response):
    return b"".join([chunk async for chunk in response.streaming_content])


class Exchange:
    def __init__(self, api, folder):
        self.api, self.folder = api, folder

    def attempt(self, path, **options):
        response = self.api.post("/imports", path=str(path), **options)
        assert response.status_code == 201, response.text
        return response.json()

    def bring(self, path, **options):
        record = self.attempt(path, **options)
        assert record["state"] == ("previewed" if options.get("dry_run") else "done"), record["error"]
        return record

    def file(self, name, content):
        path = self.folder / name
        path.parent.mkdir(parents=True, exist_ok=True)
        path.write_bytes(content if isinstance(content, bytes) else content.encode())
        return path

    def export(self, kind="json", query=""):
        response = self.api.get(f"/export?kind={kind}{query}")
        assert response.status_code == 200, response.text
        return content_of(response)

    def tasks(self):
        """By title, in the order of their ids."""
        return {task["title"]: task for task in map(self.api.task, sorted(self.api.ids("/tasks?limit=1000")))}


@pytest.fixture
def exchange(api, tmp_path):
    return Exchange(api, tmp_path)
