from tasks.models import Gate
from tasks.services.gates import withdraw
from tests.factories import GateFactory


def test_only_the_first_answer_counts(api):
    gate = GateFactory()

    assert api.post(f"/gates/{gate.pk}/reject").json()["state"] == "rejected"
    second = api.post(f"/gates/{gate.pk}/approve")

    assert (second.status_code, second.json()["detail"]) == (409, f"Gate {gate.pk} was already rejected.")
    assert api.get("/gates").json() == []


def test_an_answer_to_a_withdrawn_gate_is_told_why(api):
    gate = GateFactory()
    withdraw(Gate.objects.all(), "the agent has stopped")

    assert "the agent has stopped" in api.post(f"/gates/{gate.pk}/approve").json()["detail"]


def test_a_gate_that_offers_no_standing_permission_gives_none(api):
    gate = GateFactory(detail={})

    assert api.post(f"/gates/{gate.pk}/approve", remember=True).json()["remember"] is False
