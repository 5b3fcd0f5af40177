"""Phrases shared by messages and summaries."""

import difflib
from collections.abc import Iterable


def count(n: int, noun: str, plural: str | None = None) -> str:
    """'1 gene', '12,625 genes'."""
    return f"{n:,} {noun if n == 1 else plural or noun + 's'}"


def listing(names: Iterable[object], most: int = 5) -> str:
    """'a, b, c and 12 more'."""
    texts = [str(name) for name in names]
    shown = ", ".join(texts[:most])
    return f"{shown} and {len(texts) - most:,} more" if len(texts) > most else shown


def suggestion(wanted: str, known: Iterable[str], most: int = 12) -> str:
    """A sentence that offers the nearest known name, or else lists them."""
    by_folded = {name.casefold(): name for name in known}
    if nearest := difflib.get_close_matches(wanted.casefold(), by_folded, n=1):
        return f"Did you mean {by_folded[nearest[0]]!r}?"
    return f"Choose from: {listing(by_folded.values(), most) or 'none'}."


def duration(seconds: float) -> str:
    """A time in its natural unit, no more exact than an estimate deserves."""
    for unit, length in (("day", 86400), ("hour", 3600), ("minute", 60)):
        if seconds >= 1.5 * length:
            return count(round(seconds / length), unit)
    return count(max(1, round(seconds)), "second")


def size(n_bytes: float) -> str:
    """'350 MB', '1.4 GB'."""
    return f"{n_bytes / 2**30:,.1f} GB" if n_bytes >= 2**30 else f"{n_bytes / 2**20:,.0f} MB"


def p_text(p: float) -> str:
    return f"{p:#.2g}" if p >= 1e-4 else f"{p:.1e}"


def indented(heading: str, lines: Iterable[str]) -> list[str]:
    return [heading, *(f"  {line}" for line in lines)]


def provided(condition: object, text: str) -> str:
    """A part of a sentence that is there only if the condition holds."""
    return text if condition else ""
