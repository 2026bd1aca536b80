from datetime import timedelta

from django.utils import timezone

from items.models import Hold, Item, RefreshPass
from items.refresh import jobs, passes


class Items:
    """The API, with the short jobs run in this process after each call."""

    def __init__(self, api):
        self.api = api

    def work(self):
        while Item.takeable().exists() or RefreshPass.takeable().exists():
            jobs.fetch_next()
            passes.go_on()

    def post(self, path, /, **body):
        response = self.api.post(f"{path}?wait=0", **body)
        assert response.status_code < 300, response.text
        self.work()
        return response.json()

    def get(self, item):
        return self.api.get(f"/items/{item['id']}").json()

    def add(self, url, task=None, **fields):
        if task:
            return self.get(self.post(f"/tasks/{task}/items", item={"url": url, **fields})["item"])
        return self.get(self.post("/items", url=url, **fields))

    def refresh(self, item):
        return self.get(self.post(f"/items/{item['id']}/refresh"))

    def held_for(self):
        return round((Hold.objects.latest("until").until - timezone.now()).total_seconds())

    def end_holds(self):
        past = timezone.now() - timedelta(seconds=1)
        Hold.objects.update(until=past)
        for model in (Item, RefreshPass):
            model.objects.update(not_before=past)
        self.work()
