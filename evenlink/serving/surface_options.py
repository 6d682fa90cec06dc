"""What a surface holds: the defaults and the rules of one place where lists are shown."""

import math
from collections.abc import Iterator
from typing import Annotated, Any, Self

import numpy as np
from pydantic import BeforeValidator, Field, model_validator

from evenlink.graph.filters import Filter
from evenlink.graph.graph import Kind, SideName, side_number
from evenlink.graph.ids import NodeId
from evenlink.model.targets import Targets
from evenlink.options import Options
from evenlink.serving.adjustments import Adjustment
from evenlink.serving.live_prices.goals import LIVE_MEASURES
from evenlink.serving.popularity import Fallback
from evenlink.serving.request import Repeating
from evenlink.serving.source import Source


def _split(names: Any) -> Any:
    return [name.strip() for name in names.split(",") if name] if isinstance(names, str) else names


Fields = Annotated[
    list[str],
    BeforeValidator(_split, json_schema_input_type=list[str] | str),
    Field(max_length=100),
]
ListLength = Annotated[int, Field(ge=1, le=1000)]


class ListShape(Options):
    """The options of any list that a surface has defaults for."""

    side: SideName | None = None
    """Whose lists, in a bipartite graph. By default `user`."""
    k: ListLength = 10
    filter: Filter | None = None
    """Conditions on properties that every entry must meet. In a query it is JSON text."""
    fields: Fields = Field(default_factory=list)
    """Properties to give with each entry. In a query they are separated by commas."""
    diversify: str | None = None
    """A property, such as an author, of whose values none may fill over `max_per_value` places."""
    max_per_value: ListLength = 1


class Pin(Options):
    """A node that has this rank in every list that may hold it."""

    node: NodeId
    rank: ListLength
    side: SideName | None = None
    """The node's side, in a bipartite graph. By default `item`."""

    def side_number(self, kind: Kind) -> int:
        """The number of that side."""
        return side_number(kind, self.side or ("item" if kind == "bipartite" else None))


class Boost(Options):
    """Multiplies the odds of the nodes that pass a filter."""

    filter: Filter
    times: float = Field(ge=1e-9, le=1e9)

    def adjust(self, source: Source) -> Iterator[Adjustment]:
        """It is an `Adjuster`."""
        amounts = np.array([[0, math.log(self.times)]], np.float32)
        yield Adjustment(source.pool.passing(self.filter).astype(np.int32), amounts)


class Cap(Options):
    """A node rests once it was shown so many times to one owner in this time, and ignored."""

    times: int = Field(ge=1, le=100)
    seconds: float = Field(gt=0, le=366 * 86_400)


class SurfaceRules(ListShape):
    """A surface's options, but for its targets."""

    fallback: Fallback | None = None
    """What an unknown node gets. Without times, `trending` is `popularity`."""
    repeats: Repeating = "exclude"
    """Whether lists leave out their owners' neighbours, `include` them, or hold `only` them."""
    live_prices: bool = True
    """False keeps the prices of the training, so that lists are repeatable."""
    pins: list[Pin] = Field(default_factory=list, max_length=100)
    boosts: list[Boost] = Field(default_factory=list, max_length=20)
    cap: Cap | None = None


class SurfaceOptions(SurfaceRules):
    """A request's own options replace a surface's, but both their filters must hold."""

    targets: Targets | None = None
    """How even its lists are kept. Those left out are the live model's, and `{}` drops them all."""

    @model_validator(mode="after")
    def _can_be_kept(self) -> Self:
        if other := [
            name for name in (self.targets or Targets()).limits if name not in LIVE_MEASURES
        ]:
            raise ValueError(f"a surface cannot hold `{other[0]}`: name it in a training's targets")
        for what in "node", "rank":
            if len({(pin.side == "user", getattr(pin, what)) for pin in self.pins}) < len(
                self.pins
            ):
                raise ValueError(f"two pins have the same {what}")
        return self
