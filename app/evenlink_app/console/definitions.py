"""What the console is told about the measures, so that it keeps no copy of them."""

import json

from evenlink.audit import VerdictMeasure, bounded_measures
from evenlink.metrics import Better, Definition


def definitions_script() -> str:
    """A JavaScript module whose default export has each measure that a gate can bound, by name."""
    described = {kind.name: _described(kind) for kind in bounded_measures()}
    return f"export default {json.dumps(described)};"


def _described(kind: type[Definition]) -> dict[str, object]:
    words = kind.plain_title or kind.title
    return {
        "words": words,
        "title": words[0].upper() + words[1:],
        "meaning": kind.summary or kind.definition,
        "decides": issubclass(kind, VerdictMeasure),
        "needs": kind.needs.name,
        "asks": kind.better.value,
        "bound": kind.bound_name(),
        "boundTitle": f"{'Least' if kind.better is Better.HIGHER else 'Most'} {words}",
        "usualLimit": kind.usual_limit,
        "defaultTarget": kind.default_target,
    }
