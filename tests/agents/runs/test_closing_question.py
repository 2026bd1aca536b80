import pytest

from agents.runs.closing_question import closing_question


@pytest.mark.parametrize(
    ("said", "question"),
    [
        ("I looked at it. Should totals round up?", "Should totals round up?"),
        ("Two ways.\n\n**Which do you want?**\n\n1. Round once\n2. Round each line\n", "Which do you want?"),
        ("Before I go on:\n\n1. Which currency?\n2. Is tax included?", "Is tax included?"),
        ("Is it cents? If so, I will store integers.", "Is it cents?"),
        ("Both work. Let me know which you prefer.", "Let me know which you prefer."),
        ("確認しました。どちらにしますか？", "どちらにしますか？"),
        ("Shall I run this?\n\n```sh\nmake clean\n```", "Shall I run this?"),
        ("Why did it fail?\n\nThe cache was stale. I cleared it.", ""),
        ("Done. Let me know if you need more.", ""),
        ("It now matches `colou?r`, see https://example.com/?q=1", ""),
        ("Done:\n\n```\nwhat?\n```", ""),
        ("", ""),
    ],
)
def test_it_finds_the_question_that_ends_a_turn(said, question):
    assert closing_question(said) == question
