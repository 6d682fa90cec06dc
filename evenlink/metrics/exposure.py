"""Whether each listed group gets the places that it is due."""

from collections.abc import Collection, Mapping, Sequence
from typing import Annotated, Literal

import numpy as np
from pydantic import AfterValidator, Field

from evenlink.arrays import Floats, Ints, Mask
from evenlink.errors import InvalidInput
from evenlink.graph.attributes import Attribute
from evenlink.metrics.definition import Better, Definition, Needs
from evenlink.metrics.sums import Membership, group_sums, least_over_greatest, quotient

_FOR_SMALL_GROUPS = 0.02
"""The most of all places that is spent on lifting small groups past their exposure without any
fairness. It was not tuned: it is one place in five top tens."""


class ExposureRatio(Definition):
    name = "exposure_ratio"
    title = "exposure ratio"
    better = Better.HIGHER
    needs = Needs.LISTED_GROUPS
    usual_limit = 0.8
    default_target = 0.9
    summary = "How often the least shown group is listed, against the most shown. 1 is even."
    definition = (
        "How often the least shown group is listed, against the most shown, each for the share "
        "that it is due. Higher places count for more, and those whose group is not known are a "
        "group too. 1 is even."
    )
    limit_means = "the least shown group gets {:.0%} of what the most shown gets"
    usual_limit_reason = (
        "The usual limit of 0.8 is borrowed from the four-fifths rule of US guidelines on hiring."
    )
    when_even = "the groups that are covered are shown about equally often, for what each is due"
    advice = (
        "A hybrid model that is trained with this attribute is fitted to a target for exposure, "
        "and says what that costs each group."
    )


def exposure_ratio(given: Floats, due: Floats, large: Mask) -> float | None:
    """The least exposure over the greatest, where a group's exposure is `given / due`.

    Args:
        given: The rank-weighted places that each listed group got. Shape (groups + 1,).
        due: The places that each was due, in any unit. A group that was due none is left out.
        large: The groups to compare. The nodes without a value can be one.

    Returns:
        None unless two groups can be compared.

    Example:
        >>> exposure_ratio(np.array([30.0, 60, 10]), np.array([40.0, 40, 20]), np.arange(3) < 2)
        0.5
    """
    return least_over_greatest(given[large], due[large])


def small_group_allowance(due: float) -> float:
    """How much exposure small groups may be given beyond what they would get without fairness.

    Together they are `due` this share of the places. From 1 on, each can have all of its due.
    """
    return _FOR_SMALL_GROUPS / due


def _at_most_one(shares: dict[str, float]) -> dict[str, float]:
    if sum(shares.values()) > 1 + 1e-6:
        raise ValueError("an attribute's shares add up to more than 1")
    return shares


_GroupShares = Annotated[
    dict[str, Annotated[float, Field(gt=0, le=1)]], AfterValidator(_at_most_one)
]
Shares = Literal["members", "edges"] | dict[str, _GroupShares]
"""What each listed group is due: its share of the nodes, of the edges, or a stated one."""


def due_shares(
    shares: Shares,
    name: str,
    listed: Attribute,
    listable: Mask,
    degrees: Ints,
    weights: Membership | None = None,
) -> Floats:
    """The share of all places that each group of the attribute `name` is due. They add up to 1.

    `listable` and `degrees` have shape (nodes,). Nodes count by their `weights`, if those are
    given. Gives shape (groups + 1,).
    """
    loads = listable * degrees if shares == "edges" else listable
    sizes = group_sums(listed if weights is None else weights, loads).clip(0)
    return due_by_size(shares, name, listed.labels, sizes)


def due_by_size(shares: Shares, name: str, labels: Sequence[str], sizes: Floats) -> Floats:
    """The same, from how many nodes or edges each group has among those that may be listed.

    Stated shares divide the places of the nodes that have a value, among the groups that may be
    listed. Groups that are not named divide what is left by their members.
    """
    if isinstance(shares, Mapping) and name in shares:
        members = sizes[:-1]
        named = np.array([shares[name].get(label, 0.0) for label in labels])
        left = round(1 - sum(shares[name].values()), 6)
        unnamed = members * (named == 0)
        stated = named * (members > 0) + left * quotient(unnamed, unnamed.sum())
        sizes = np.append(members.sum() * quotient(stated, stated.sum()), sizes[-1])
    return sizes / total if (total := sizes.sum()) else sizes


def require_groups(shares: Shares, name: str, labels: Collection[str]) -> None:
    """Refuse stated shares for a group that the attribute `name` lacks."""
    stated = shares.get(name, {}) if isinstance(shares, Mapping) else {}
    if unknown := sorted(stated.keys() - set(labels)):
        raise InvalidInput(f"{name} has no group {unknown[0]!r}: take it out of `shares`", "shares")
