"""Results as a notebook shows them. Every text and label is escaped."""

from __future__ import annotations

from collections.abc import Callable, Mapping, Sequence
from html import escape
from typing import Any, TypeVar

from ._arguments import HasOffsets

Item = TypeVar("Item")

_MOST_ITEMS, _MOST_CHARACTERS = 100, 20_000  # a notebook stores all that it shows
_NO_MATH = 'class="tex2jax_ignore mathjax_ignore"'  # or Jupyter typesets what lies between two $
_GOLDEN_ANGLE = 137.5  # keeps any number of hues apart


def text(whole: str, marks: Sequence[HasOffsets], types: Sequence[str] = ()) -> str:
    """A text with its marks. Their colours follow the order of `types`."""
    order = dict.fromkeys([*types, *(mark.label for mark in marks)])
    hues = {label: (210 + i * _GOLDEN_ANGLE) % 360 for i, label in enumerate(order)}
    parts, done = [], 0
    for mark in marks:
        if mark.start < done or mark.end > _MOST_CHARACTERS:
            continue
        score = f' title="{mark.score:.2f}"' if hasattr(mark, "score") else ""
        parts.append(
            f'{escape(whole[done : mark.start])}<mark{score} style="color: inherit;'
            f" background: hsla({hues[mark.label]}, 75%, 55%, .3); padding: .1em .25em;"
            f' border-radius: .25em">{escape(whole[mark.start : mark.end])}'
            f'<bdi style="font-size: .72em; font-weight: bold; margin: 0 .4em; user-select: none">'
            f"{escape(mark.label)}</bdi></mark>"
        )
        done = mark.end
    return (
        f'<div {_NO_MATH} dir="auto" style="white-space: pre-wrap; line-height: 2">{"".join(parts)}'
        f"{escape(whole[done:_MOST_CHARACTERS])}</div>"
    ) + _rest(len(whole) - _MOST_CHARACTERS, "characters")


def first_of(items: Sequence[Item], show: Callable[[Item], str], noun: str) -> str:
    return "".join(map(show, items[:_MOST_ITEMS])) + _rest(len(items) - _MOST_ITEMS, noun)


def _rest(count: int, noun: str) -> str:
    return f"<p><i>and {count:,} more {noun}</i></p>" if count > 0 else ""


def table(rows: Sequence[Mapping[str, Any]]) -> str:
    def cell(value: Any) -> str:
        return (
            f"<td>{value:.1f}</td>"
            if isinstance(value, float)
            else f"<td>{escape(str(value))}</td>"
        )

    head = "".join(f"<th>{escape(key)}</th>" for key in rows[0])
    body = "".join(f"<tr>{''.join(map(cell, row.values()))}</tr>" for row in rows)
    return f"<table {_NO_MATH}><thead><tr>{head}</tr></thead><tbody>{body}</tbody></table>"
