from tasks import inbox
from tests.factories import GateFactory


def test_the_count_is_of_the_listed_entries_both_as_first_asked_and_from_its_kept_statement(api, make, monkeypatch):
    monkeypatch.setattr(inbox, "_count_statements", {})
    monkeypatch.setattr(inbox, "MOST_OF_A_KIND", 2)
    GateFactory()
    api.patch(f"/tasks/{make()}", status="in_review")

    assert (inbox.count(), inbox.count()) == (2, 2)

    GateFactory.create_batch(2)

    assert inbox.count() == sum(len(entries) for _kind, entries in inbox.sections()) == 3
