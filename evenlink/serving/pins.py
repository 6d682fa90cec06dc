"""Nodes that have a fixed place in every list that may hold them."""

from collections.abc import Callable, Mapping
from typing import NamedTuple

import numpy as np

from evenlink.arrays import Floats, Ints, Mask
from evenlink.serving.pool import Pool
from evenlink.serving.selection import Lists


class Pins(NamedTuple):
    """In the order of their places, which count from 0 at the start of the page."""

    nodes: Ints
    places: Ints

    @classmethod
    def of(cls, ranks: Mapping[str, int], pool: Pool, allowed: Mask, skipped: int) -> "Pins":
        """Those that the request allows, from each id's rank. `skipped` places came before."""
        found = [(pool.find(name), rank - 1 - skipped) for name, rank in ranks.items()]
        kept = [(node, at) for node, at in found if 0 <= node < len(allowed) and allowed[node]]
        nodes, places = np.array(sorted(kept, key=lambda pin: pin[1]), np.int32).reshape(-1, 2).T
        return cls(nodes.copy(), places.copy())

    def open_to(self, barred: tuple[Ints, Ints]) -> Mask:
        """Which of them each list may hold. Shape (lists, pins)."""
        rows = np.split(barred[1], barred[0][1:-1])
        return np.array([~np.isin(self.nodes, own) for own in rows])


def arranged(
    ranked: Lists, pins: Pins, pinned: Mask, logits: Floats, was_shown: Callable[[int], bool]
) -> Lists:
    """The lists less what earlier pages showed, and with the pins in their places.

    `pinned` and `logits` have shape (lists, pins). A pin past the end of a short list follows it.
    """
    lists = Lists.empty(*ranked.nodes.shape)
    pin_nodes = pins.nodes.tolist()
    for row, (nodes, scores) in enumerate(zip(*(each.tolist() for each in ranked), strict=True)):
        entries = [
            (node, score)
            for node, score in zip(nodes, scores, strict=True)
            if node >= 0 and node not in pin_nodes and not was_shown(node)
        ]
        for pin in np.flatnonzero(pinned[row]):
            if not was_shown(pin_nodes[pin]):
                entries.insert(max(pins.places[pin], 0), (pin_nodes[pin], logits[row, pin]))
        for place, entry in enumerate(entries[: len(nodes)]):
            lists.nodes[row, place], lists.scores[row, place] = entry
    return lists
