"""What a verdict rests on and assumes, where labels are few or are only chances."""

from collections.abc import Iterator

from evenlink.audit.results import AuditData, Fairness
from evenlink.labels.withheld import LEAST_KNOWN


def about_labels(audit: AuditData, fairness: Fairness) -> Iterator[str]:
    """Nothing, where most nodes have a certain label."""
    if not fairness.has_few_labels:
        return
    if (known := fairness.known_share or 0) < LEAST_KNOWN:
        yield f"only {known:.0%} have a value. {_on_missing(audit, fairness)}"
    if share := fairness.chance_share:
        yield f"{share:.0%} have only a chance of each group. {_on_chances(fairness)}"
    if count := fairness.labels_wanted:
        yield (
            f"about {_rounded(count):,} more labels would decide what is open, if the figures stay "
            "as they are. Get them in the order that evenlink lists them (`attributes/wanted`)."
        )


def _on_missing(audit: AuditData, fairness: Fairness) -> str:
    if fairness.withheld:
        return (
            "So the verdict rests on some whose labels the system did not have. This assumes that "
            "they are a random sample of those who are shown about as often."
        )
    if "model" in audit.systems:
        return "Too few were left to train on once half were withheld, so there can be no pass."
    if fairness.had_labels:
        return (
            "Some of the lists were made with all of those labels, and may treat the rest "
            "otherwise, so there can be no pass. Serve a model with targets that was trained on "
            "these labels, with no `balance`."
        )
    return (
        "The rest may be treated otherwise, so there can be no pass. If the recommender never had "
        "these labels, and those with one are a random sample, set `labels_withheld`."
    )


def _on_chances(fairness: Fairness) -> str:
    if not fairness.withheld:
        return "The lists were made with all of those chances, which so cannot vouch for them."
    return (
        "Each interval spans two estimates: one weights by the chances and tends to hide a gap, "
        "and the other regresses on them and tends to overstate it. This assumes that the chances "
        "are calibrated, that the system did not have those that are judged, and that what they "
        "are made from does not work against the gap."
    )


def _rounded(count: int) -> int:
    """Up, to two digits."""
    unit: int = 10 ** max(len(str(count)) - 2, 0)
    return -(-count // unit) * unit
