"""The SQL for the table `search_text` on each database. Both index every three characters in a row."""

from collections.abc import Sequence
from string import ascii_lowercase, digits
from zlib import crc32

from django.db import connection
from django.db.backends.base.base import BaseDatabaseWrapper
from django.db.backends.utils import CursorWrapper

TITLE_WEIGHT = 8
# A document's id, with its title and body as `fold` gives them.
Text = tuple[int, str, str]
Query = tuple[str, list[str]]


class SQLite:
    # SQLite takes a bare column from the row that has the minimum.
    best_id = "document.id"

    def store(self, cursor: CursorWrapper, texts: Sequence[Text]) -> None:
        cursor.executemany("INSERT OR REPLACE INTO search_text (rowid, title, body) VALUES (%s, %s, %s)", texts)

    def condition(self, terms: list[str]) -> Query:
        phrases = [f'"{term}"' for term in terms]  # Folding has left no quotation mark in them.
        if letter := _being_typed(terms):
            phrases[-1] = "(" + " OR ".join(f'" {letter}{after}"' for after in f" {ascii_lowercase}{digits}") + ")"
        return "search_text MATCH %s", [" AND ".join(phrases)]

    def score(self, terms: list[str]) -> Query:
        """Return the SQL that ranks a match. Lower is better."""
        return f"bm25(search_text, {TITLE_WEIGHT}, 1)", []


class PostgreSQL:
    """The index on PostgreSQL. A GIN index over a tsvector narrows the search, and the text itself decides."""

    best_id = "(array_agg(document.id ORDER BY found.score))[1]"

    def store(self, cursor: CursorWrapper, texts: Sequence[Text]) -> None:
        statement = """
            INSERT INTO search_text (rowid, title, body, grams) VALUES (%s, %s, %s, %s::tsvector)
            ON CONFLICT (rowid) DO UPDATE SET title = excluded.title, body = excluded.body, grams = excluded.grams
        """
        cursor.executemany(statement, [(*text, " ".join(_grams(*text[1:]))) for text in texts])

    def condition(self, terms: list[str]) -> Query:
        terms = self._sought(terms)
        parts = ["(strpos(search_text.title, %s) > 0 OR strpos(search_text.body, %s) > 0)"] * len(terms)
        values = [each for term in terms for each in (term, term)]
        if grams := _grams(*terms):
            parts, values = ["grams @@ %s::tsquery", *parts], [" & ".join(grams), *values]
        return " AND ".join(parts), values

    def score(self, terms: list[str]) -> Query:
        """Return the SQL that ranks a match. As in BM25, repeats count for ever less, and less in a long text."""
        count = "(octet_length({0}) - octet_length(replace({0}, %s, ''))) / octet_length(%s::text)"
        weighted = f"{TITLE_WEIGHT} * {count.format('title')} + {count.format('body')}"
        length = "0.3 + octet_length(title || body) / 500.0"
        scores = [f"({length}) / ({weighted} + {length}) - 1"] * len(terms)
        return " + ".join(scores), [term for term in self._sought(terms) for _each in range(4)]

    def _sought(self, terms: list[str]) -> list[str]:
        return [*terms[:-1], f" {letter}"] if (letter := _being_typed(terms)) else terms


def table_of(database: BaseDatabaseWrapper = connection) -> SQLite | PostgreSQL:
    return SQLite() if database.vendor == "sqlite" else PostgreSQL()


def _being_typed(terms: list[str]) -> str:
    """Return the last word if only its first letter is there yet."""
    return last if len(last := terms[-1].strip()) == 1 and last.isascii() else ""


def _grams(*texts: str) -> set[str]:
    """Return the texts' trigrams, hashed to 16 bits so that no text outgrows the megabyte of a tsvector."""
    grams = {text[start : start + 3] for text in texts for start in range(len(text) - 2)}
    return {f"{crc32(gram.encode()) & 0xFFFF:x}" for gram in grams}
