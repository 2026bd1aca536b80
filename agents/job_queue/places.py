"""The hosts that have a live worker, and how much room each has."""

from collections import Counter

from agents.job_queue.models import Host, Worker

HOME = ""


class Places:
    """The hosts as one round of the dispatcher sees them. A place is the name of another host, or `HOME`."""

    def __init__(self) -> None:
        hosts = list(Host.objects.defer("configuration"))
        self._away = {each.name: each for each in hosts if not each.is_home}
        self._home = next((each for each in hosts if each.is_home), Host())
        self.free: Counter[str] = Counter()
        for name, slots in Worker.objects.alive().slots_by_host().items():
            self.free[self.named(name)] += slots

    def named(self, host: str) -> str:
        return host if host in self._away else HOME

    def is_up(self, place: str) -> bool:
        return place in self.free
