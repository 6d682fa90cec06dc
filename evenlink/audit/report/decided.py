"""What an audit has settled and what it has not, for the top of its findings and of its page."""

from collections import defaultdict

from evenlink.audit.measures import measure_named
from evenlink.audit.results import AuditData, Verdict
from evenlink.audit.wording import listed

decided_first = ("disparity", "no_disparity_found", "insufficient_data").index
"""A sort key for verdicts."""


def measures_with(audit: AuditData, verdict: Verdict) -> str:
    """Such as "the exposure ratio and segregation of age and gender". Empty if none has it."""
    attributes = defaultdict(list)
    for name, fairness in audit.judged.attributes.items():
        titles = (measure_named(m).title for m, own in fairness.verdicts.items() if own == verdict)
        attributes[tuple(titles)].append(name)
    return "; ".join(
        f"the {listed(titles)} of {listed(names)}" for titles, names in attributes.items() if titles
    )


def what_is_decided(audit: AuditData) -> str | None:
    """For a verdict that is open although some measures passed."""
    passed = measures_with(audit, "no_disparity_found")
    undecided = measures_with(audit, "insufficient_data")
    if audit.verdict != "insufficient_data" or not passed or not undecided:
        return None
    where = f" on the surface {audit.scope.surface}" if audit.surfaces else ""
    if audit.options.side == "item":
        where += " in the lists made for items"
    return (
        f"Decided, and within the limits{where}: {passed}. Not decided: {undecided}. "
        "So this is no pass, and no disparity was found either."
    )


def against_popularity(audit: AuditData) -> str | None:
    """If showing everyone the most popular entries foresees more links than the model does."""
    own, popular, plain = (
        audit.systems[name].ndcg if name in audit.systems else None
        for name in ("model", "popularity", "plain")
    )
    if not own or not popular or popular.value <= own.value:
        return None
    text = (
        f"Popularity beats this model: showing everyone the most popular entries has a list "
        f"quality of {popular.value:.3f}, against {own.value:.3f}."
    )
    if popular.low <= own.high:
        text += " Their intervals overlap, so the two may be equally good."
    if plain and plain.value > popular.value:
        return f"{text} The plain model does better than both, so this is what fairness costs here."
    if audit.scope.method != "hybrid":
        return f"{text} A hybrid model is usually more accurate: train one, and audit it."
    if plain or audit.scope.fair is False:
        return f"{text} Fairness is not the cause: the model finds little taste in these links."
    return text
