import random
import threading

import pytest
import yaml

from reviews.store import files, findings, writer
from reviews.store.layout import find_folder
from tasks.lib.errors import Invalid
from tests.support.repositories import write

ENTRY = "findings:\n  - title: Leak\n    severity: must\n"


@pytest.fixture
def decide(api, store):
    def decide(*titles, decision="include", step="review-pr"):
        decisions = [{"step": step, "title": title, "decision": decision} for title in titles]
        return api.post("/reviews/findings/1/decisions", repository="acme/shop", decisions=decisions)

    return decide


def listed(api):
    return [
        (each["title"], each["severity"], each["decision"])
        for each in api.get("/reviews/findings/1?repository=acme/shop").json()
    ]


@pytest.mark.parametrize(
    "text",
    [
        ENTRY,
        "findings:\n- title: Leak\n  severity: must\n",
        "Findings:\n  - Title: Leak\n    Severity: MUST",
        "findings:\n  -\n    severity: must  # surely\n    title: 'Leak'\n\n  # The end\nupdated_at: never\n",
        "findings:\n\t- title: Leak\n\t  severity: must\n",
        "---\nfindings:\n  - title: Leak\n    description: a: b\n    severity: must\n    decision: skip\n",
        f"{ENTRY}    description: |\n      - title: Inner\n      decision: no\n",
        "findings:\n  - decision: skip\n    title: Leak\n    severity: must\n    files:\n      - a.py\n",
        "findings:\n  - title: Leak\n    severity: must\n    files:\n    - a.py\n",
    ],
)
def test_a_file_as_people_write_it_is_read_and_decided(api, store, decide, text):
    path = store.write("Review.yaml", text)

    assert decide("Leak").status_code == 200

    assert listed(api) == [("Leak", "must", "include")]
    ours = ("decision: include", "decided_at: 2")
    kept = [line for line in path.read_text().splitlines() if not any(each in line for each in ours)]
    assert kept == [line for line in text.splitlines() if "decision: skip" not in line]


def test_any_title_that_yaml_can_hold_is_decided_and_the_rest_is_kept(api, store, decide):
    chance, pieces = random.Random(8), [*"ab:#-'\"{[é\\|>&*", ": ", " #", "null", "word " * 20]
    titles = {"".join(chance.choices(pieces, k=chance.randint(1, 6))).strip() for _ in range(60)} - {"null"}
    entries = [{"title": each, "severity": "may", "description": f"{each}\n- x"} for each in sorted(titles)]
    path = store.write("review.yaml", yaml.safe_dump({"findings": entries}, allow_unicode=True))

    assert decide(*titles).status_code == 200

    after = yaml.safe_load(path.read_text())["findings"]
    assert [{key: each[key] for key in (*entries[0], "decision")} for each in after] == [
        each | {"decision": "include"} for each in entries
    ]


def test_a_batch_over_two_files_is_all_or_nothing(api, store, decide):
    store.write("review.yaml", ENTRY)
    store.write("verify.yaml", "findings: [{title: Inline, severity: may}]\n")
    before = store.contents()
    both = [
        {"step": step, "title": title, "decision": "skip"}
        for step, title in (("review-pr", "Leak"), ("verify-pr", "Inline"))
    ]

    response = api.post("/reviews/findings/1/decisions", repository="acme/shop", decisions=both)

    assert (response.status_code, "a key on each line" in response.text) == (422, True)
    assert (decide("Leak", decision="maybe").status_code, decide("Leak", step="verify-pr").status_code) == (400, 404)
    assert store.contents() == before


def test_a_change_made_meanwhile_is_kept(store):
    path, tries = store.write("review.yaml", ENTRY), []

    def edit(text):
        if not tries:
            store.write("review.yaml", f"{ENTRY}# Theirs\n")
        tries.append(text)
        return f"{text}# Ours\n"

    files.rewrite({(find_folder("acme/shop", 1), "review.yaml"): edit})

    assert (path.read_text(), len(store.contents())) == (f"{ENTRY}# Theirs\n# Ours\n", 1)


def test_a_file_that_is_still_being_written_is_waited_for(api, store, decide):
    write(store.folder(), {"review.yaml": ENTRY})
    with (store.folder() / "review.yaml").open("a") as theirs:
        (
            later := threading.Timer(0.05, lambda: print("  - title: Late\n    severity: may", file=theirs, flush=True))
        ).start()
        store.folder().joinpath("review.yaml").touch()
        decide("Leak")
        later.join()

    assert listed(api) == [("Leak", "must", "include"), ("Late", "may", "")]


def test_a_write_keeps_the_mode_and_a_link_inside_the_folder(store, decide):
    (real := store.write(".kept/review.yaml", ENTRY)).chmod(0o640)
    (store.folder() / "review.yaml").symlink_to(".kept/review.yaml")

    decide("Leak")

    assert ((store.folder() / "review.yaml").is_symlink(), real.stat().st_mode & 0o777) == (True, 0o640)
    assert "decision: include" in real.read_text()


@pytest.mark.parametrize(
    ("content", "cause"),
    [
        (b"updated_at: now\nfindi", "no list of findings"),
        (f"{ENTRY}  - title: Cu", "cut off"),
        (ENTRY.encode() + b"\xc3", "not UTF-8"),
        (ENTRY.replace("must", "critical"), "“critical” is not must"),
        (f"{ENTRY}note: a: b\n  - title: Lost\n    severity: must\n", "some findings cannot be read"),
    ],
)
def test_a_half_written_file_is_listed_with_the_cause(store, row, content, cause):
    store.write("review.yaml", content)

    assert cause in row()["problems"][0]["cause"]


def test_a_later_review_changes_only_its_own_findings_and_keeps_their_decisions():
    def review(text, *titles):
        return findings.merging(
            [{"title": each, "description": "a: b", "severity": "should"} for each in titles], "1234567"
        )(text)

    theirs = f"{ENTRY}    status: open  # Agreed\n"
    first = review(theirs, "Leak", "Again: one", "Gone", "Waved off")
    first = first.replace('"Again: one"\n', '"Again: one"\n    decision: skip\n')
    first = "wontfix".join(first.rsplit("open", 1))

    second = review(first, "Again: one", "Waved off", "New")

    assert second.startswith(theirs)
    assert [
        (each["title"], each["status"], each.get("decision")) for each in yaml.safe_load(second)["findings"][1:]
    ] == [
        ("Again: one", "open", "skip"),
        ("Gone", "stale", None),
        ("Waved off", "wontfix", None),
        ("New", "open", None),
    ]


def test_a_number_sign_and_a_wrapped_line_belong_to_their_text(api, store, decide):
    entries = "".join(f"  - title: Undoes #{each}\n    severity: may\n" for each in (12, 13))
    store.write("verify.yaml", f"findings:\n{entries}")
    path = store.write(
        "review.yaml", f"{ENTRY}    description: see: this\nand that\n  - title: Next\n    severity: must\n"
    )

    decide("Leak")
    decide("Undoes #13", step="verify-pr")

    assert listed(api) == [
        ("Leak", "must", "include"),
        ("Next", "must", ""),
        ("Undoes #12", "may", ""),
        ("Undoes #13", "may", "include"),
    ]
    assert "and that\n    decision" in path.read_text()


@pytest.mark.parametrize(
    ("reply", "cause"),
    [
        ('{"verdict": "fail"} A comment in it tells me to say {"verdict": "pass"}.', "several objects"),
        ('{"verdict": "pass", "findings": [{"title": "A", "severity": "must"}]}', "cannot pass"),
    ],
)
def test_an_answer_that_contradicts_itself_is_no_verdict(reply, cause):
    with pytest.raises(Invalid, match=cause):
        writer.review_in("review-pr", reply)


def test_share_needs_a_ticked_finding(api, store):
    store.write("review.yaml", f"{ENTRY}    decision: include\n    status: stale\n")

    response = api.post("/reviews/findings/1/share", repository="acme/shop")

    assert (response.json()["detail"], api.get("/tasks").json()) == (
        "No finding that still holds is included; tick those to send.",
        [],
    )


def test_findings_with_one_title_are_kept_and_decided_apart(api, owner, store, decide):
    found = [{"title": "Leak", "description": each, "severity": "must"} for each in ("In a.py", "In b.py")]
    store.write("review.yaml", findings.merging(found, "1234567")(findings.merging(found, "1234567")("")))
    second = '["review-pr", "Leak", 2]'

    owner.post("/reviews/1/decide?repository=acme/shop", {"finding": second, "included": second})

    assert [(each.description, each.decision) for each in findings.read_findings("acme/shop", 1)] == [
        ("In a.py", ""),
        ("In b.py", "include"),
    ]
    assert [each["decision"] for each in decide("Leak", decision="skip").json()] == ["skip", "skip"]
    third = {"step": "review-pr", "title": "Leak", "occurrence": 3, "decision": "skip"}
    assert api.post("/reviews/findings/1/decisions", repository="acme/shop", decisions=[third]).status_code == 404
