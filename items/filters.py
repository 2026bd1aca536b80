"""The filters that the Items page and the API share."""

import django_filters
from django.db.models import QuerySet
from django.http import QueryDict
from django.utils.translation import gettext as _

from items.models import Association, Item, Participation, Source
from items.models.item import HEAVY, readable
from items.search import ITEM
from tasks.lib.errors import find
from tasks.models import Task
from tasks.parsing.choices import one_of
from tasks.search import index
from tasks.services.people import require_person_named


class ItemFilters(django_filters.FilterSet):
    source = django_filters.CharFilter(method="by_source")
    state = django_filters.CharFilter(method="by_state")
    task_id = django_filters.CharFilter(method="by_task")
    person = django_filters.CharFilter(method="by_person")
    q = django_filters.CharFilter(method="by_words")

    @classmethod
    def rows(cls, query: QueryDict) -> QuerySet[Item]:
        return cls(query, Item.objects.filter(readable()).defer(*HEAVY)).qs

    def by_source(self, items: QuerySet[Item], name: str, typed: str) -> QuerySet[Item]:
        return items.filter(source=one_of(Source.values, typed, _("Source")))

    def by_state(self, items: QuerySet[Item], name: str, typed: str) -> QuerySet[Item]:
        state = one_of(("open", "closed", "merged", "failed"), typed, _("State"))
        return items.exclude(fetch_error="") if state == "failed" else items.filter(state=state.upper())

    def by_task(self, items: QuerySet[Item], name: str, typed: str) -> QuerySet[Item]:
        return items.filter(pk__in=Association.objects.live().filter(task=find(Task, typed)).values("item"))

    def by_person(self, items: QuerySet[Item], name: str, typed: str) -> QuerySet[Item]:
        return items.filter(pk__in=Participation.objects.filter(person=require_person_named(typed)).values("item"))

    def by_words(self, items: QuerySet[Item], name: str, words: str) -> QuerySet[Item]:
        return items.filter(pk__in=index.matching_ids(ITEM, words))
