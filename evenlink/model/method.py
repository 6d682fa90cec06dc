"""A way to train a model: its options and its `fit`, in one class that registers itself."""

from collections.abc import Sequence
from functools import cache
from importlib.metadata import entry_points
from typing import Any, ClassVar, NamedTuple, get_args

from pydantic import Field

from evenlink.errors import InvalidInput
from evenlink.graph.attributes import parts_of
from evenlink.graph.graph import Graph
from evenlink.graph.holdout import Holdout
from evenlink.model.aims import Aims
from evenlink.model.component import Component
from evenlink.model.policy import Policy
from evenlink.model.targets import Targets
from evenlink.options import Options
from evenlink.progress import Progress

DEFAULT_METHOD = "hybrid"

_USUAL_SMOOTHING = 2.0
"""At 3, a converged embedding took part of the bias back on the political blogs."""
_METHODS: dict[str, type["Training"]] = {}


class Validation(NamedTuple):
    """Edges that were held out, and a model's components as fitted without them."""

    holdout: Holdout
    components: Sequence[Component]
    floor: Sequence[Component] | None = None
    """A simpler model's components. Default targets may not make lists less accurate than that."""


class Fit(NamedTuple):
    """What a method's `fit` gives.

    Args:
        components: The terms of the score. Newcomers are folded into them in this order.
        validation: Give it if the method held edges out anyway. It saves a second training for
            the cost of targets.

    `Training` has an example.
    """

    components: Sequence[Component]
    validation: Validation | None = None


class Training(Options):
    """The options that every method has.

    A subclass is a method under each name that its `method` field, a `Literal`, allows.

    Args:
        attributes: Those that must not drive the model, such as `gender` or `gender+age`. By
            default all, but for those that the policy leaves out.
        seed: The same graph, options and seed give the same model.
        prior_smoothing: The ridge penalty on the biased prior's group terms.
        targets: How even the lists must be, as `Targets` or a dictionary of them.
        groups_at_serving: Whether a request may look groups up.
        policy: The one that it is trained under, which `fit` notes here.

    Example:
        >>> from typing import Literal
        >>> import numpy as np
        >>> from evenlink import Recommender, fit
        >>> from evenlink.generators import marketplace
        >>> from evenlink.model.components.node_terms import NodeTerms
        >>> class Popular(Training):
        ...     method: Literal["popular"] = "popular"
        ...
        ...     def fit(self, graph, progress):
        ...         rows = tuple({"size": np.log(side.degrees, dtype="f4")} for side in graph.sides)
        ...         return Fit([NodeTerms(rows, listing="size", listed="size")])
        >>> model = fit(marketplace(2000), Popular())
        >>> len(Recommender(model).recommend("user-01", k=3))
        3
    """

    default_targets: ClassVar[Targets] = Targets()
    lists_new_nodes: ClassVar[bool] = False
    """Whether a node with properties and no edge can be listed."""
    plain_remedy: ClassVar[str] = "set `fair` to false"
    """How to train without attributes, for an error to suggest."""

    method: str
    attributes: list[str] | None = Field(None, max_length=100)
    """The attributes that must not drive the model. By default, all that the policy covers."""
    seed: int = Field(0, ge=0, lt=2**32)
    prior_smoothing: float = Field(_USUAL_SMOOTHING, ge=0, le=1e6)
    """The ridge penalty on the biased prior's group terms. 0 gives the paper's prior."""
    targets: Targets | None = None
    """How even the lists must be. They override the policy's. Only `hybrid` has any by default."""
    groups_at_serving: bool = False
    """Whether a request may look groups up, which meets hard targets at less cost."""
    policy: Policy | None = Field(None, exclude_if=lambda policy: policy is None)
    """The one that it is trained under."""

    @classmethod
    def __pydantic_init_subclass__(cls, **kwargs: Any) -> None:
        for name in get_args(cls.model_fields["method"].annotation):
            # A subclass that only adds fields, as a request's does, is no new method.
            _METHODS.setdefault(name, cls)

    @property
    def is_fair(self) -> bool:
        """Whether it works against what the groups explain. A baseline does not."""
        return True

    @property
    def aims(self) -> Aims:
        """Its own targets, over the policy's and its method's. A baseline has only its own."""
        policy = self.policy or Policy()
        if not self.is_fair:
            return Aims(
                policy=Policy(sides=policy.sides, estimate_groups=policy.estimate_groups)
            ).with_own(self.targets)
        return Aims(self.default_targets, policy).with_own(self.targets)

    def overrides(self) -> list[str]:
        """What the policy states, and these options have replaced."""
        aims = self.aims
        return [*aims.overrides(), *aims.policy.overridden_by({"attributes": self.attributes})]

    def is_weaker_than(self, policy: Policy | None) -> bool:
        """Whether options loosen a fair method or a policy, so that lists may give groups away."""
        aims = self.aims.under(policy)
        is_looser = aims.is_looser_than(Aims(self.default_targets, policy or Policy()))
        is_narrower = policy is not None and "attributes" in self.overrides()
        return self.prior_smoothing > _USUAL_SMOOTHING or is_looser or is_narrower

    def plain(self) -> "Training | None":
        """The baseline that shows what its fairness costs, or None if it is that itself."""
        return parse_training({"method": "cne", "attributes": [], "seed": self.seed})

    def attributes_of(self, graph: Graph) -> list[str]:
        """The names of the attributes that the model is given."""
        aims = self.aims
        known = graph.attribute_names
        if self.attributes is None:
            chosen = aims.policy.covered(known)
        else:
            # The policy's intersections come with their parts.
            named = [name for name in aims.policy.named if name not in known and "+" in name]
            joint = [name for name in named if {*parts_of(name, known)} <= {*self.attributes}]
            chosen = [*self.attributes, *joint]
        return list(dict.fromkeys(chosen))

    def check(self, graph: Graph) -> None:
        """Raise `InvalidInput` if `fit` could not succeed. It must be quick."""

    def fit(self, graph: Graph, progress: Progress) -> Fit:
        """Train on a graph that has only the chosen attributes, and no node without an edge.

        The same graph and options must give the same components on any number of threads.

        Args:
            graph: What to learn from.
            progress: Call it with the name of a stage, and the share of the work that is done.
        """
        raise NotImplementedError


def methods() -> dict[str, type[Training]]:
    """Every method by its name, with those that other packages add."""
    _load_plug_ins()
    return _METHODS


def parse_training(options: dict[str, Any]) -> Training:
    """The options of the method that they name, by default of the default one."""
    name = options.get("method", DEFAULT_METHOD)
    if name not in methods():
        raise InvalidInput(f"there is no method {name!r}: install what provides it", "method")
    return methods()[name].model_validate(options)


@cache
def _load_plug_ins() -> None:
    for entry in entry_points(group="evenlink.methods"):
        entry.load()
