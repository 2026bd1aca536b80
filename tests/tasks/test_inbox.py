from tasks import inbox
from tasks.overview import Overview
from tests.factories import GateFactory


def test_the_count_is_of_the_listed_entries_both_as_first_asked_and_from_its_kept_statement(api, make, monkeypatch):
    monkeypatch.setattr(inbox, "MOST_OF_A_KIND", 2)
    GateFactory()
    api.patch(f"/tasks/{make()}", status="in_review")

    assert (Overview().count, Overview().count) == (2, 2)

    GateFactory.create_batch(2)

    assert Overview().count == sum(len(entries) for _kind, entries in Overview().sections()) == 3
