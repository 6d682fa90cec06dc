"""The labels that prices never use, so that claims have a sample to rest on.

A system can be even among the nodes whose labels it has, and uneven among the rest. A withheld node
is served as an unlabelled one is, and so shows how those fare. It is picked by its id alone, so
every model and every process withholds the same nodes.
"""

import zlib
from collections.abc import Callable

import numpy as np

from evenlink.arrays import Mask
from evenlink.graph.attributes import MISSING, Attribute
from evenlink.limits import MAX_UNCERTAIN_GROUPS

LEAST_KNOWN = 0.8
"""With a smaller share of nodes labelled, only withheld labels can earn a pass."""
WITHHELD_SHARE = 0.25
"""It was not tuned. More would narrow the claims, and leave fewer labels to estimate from."""
_SALT = zlib.crc32(b"withheld")


def is_uncertain(attribute: Attribute) -> bool:
    """Whether too few nodes have a certain label for those to vouch for the rest."""
    certain = attribute.sizes[:-1].sum() - attribute.has_chances.sum()
    return bool(attribute.divides and certain < LEAST_KNOWN * len(attribute.codes))


def can_be_weighted(attribute: Attribute) -> bool:
    """Whether it has few enough groups for each node to have a weight in each."""
    return len(attribute.labels) <= MAX_UNCERTAIN_GROUPS


def withheld_nodes(attribute: Attribute, name_of: Callable[[int], str]) -> Mask:
    """The nodes that have a value which is withheld. `name_of` gives a node's id."""
    withheld = attribute.codes != MISSING
    names = map(name_of, np.flatnonzero(withheld).tolist())
    hashes = np.fromiter((zlib.crc32(name.encode(), _SALT) for name in names), np.uint32)
    # A CRC is linear, so it would pick numbered ids in a pattern. Fibonacci hashing scatters it.
    withheld[withheld] = hashes * np.uint32(2654435769) < WITHHELD_SHARE * 2**32
    return np.asarray(withheld)
