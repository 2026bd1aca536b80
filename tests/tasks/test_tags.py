"""Renaming, merging and deleting a tag on every task, by the API."""


def test_a_tag_is_renamed_merged_and_deleted_by_any_spelling(api, make):
    one, other = make(tags=["ci/cd", "c#"]), make(tags=["build"])

    assert api.patch("/tags/CI/CD", name="ci").json() == {"name": "ci", "count": 1}
    assert api.patch("/tags/build", name="CI").json() == {"name": "ci", "count": 2}
    assert api.delete("/tags/c%23").status_code == 204

    assert [api.task(pk)["tags"] for pk in (one, other)] == [["ci"], ["ci"]]
    assert api.patch("/tags/build", name="x").status_code == 404
    assert "no comma" in api.patch("/tags/ci", name="a,b").text
