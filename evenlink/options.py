"""The base of all options, and those that choose how a model scores."""

from typing import Literal, Self

from pydantic import BaseModel, ConfigDict, Field, model_validator

PriorName = Literal["oblivious", "biased", "parity"]


class Options(BaseModel):
    """Choices that never change once made. An unknown one is refused."""

    model_config = ConfigDict(
        extra="forbid", frozen=True, allow_inf_nan=False, use_attribute_docstrings=True
    )


class Scoring(Options):
    """Which prior scores use, and whether lists are balanced.

    Args:
        prior: `oblivious`, the default, `biased` or `parity`.
        blend: In place of `prior`, a mix from 0 (oblivious) to 1 (biased).
        balance: An attribute whose groups each get their share of every list.

    Example:
        >>> from evenlink import Embedding, Recommender, Scoring, fit
        >>> from evenlink.generators import social_network
        >>> recommender = Recommender(fit(social_network(2000), Embedding()))
        >>> len(recommender.recommend("person-001", k=4, scoring=Scoring(balance="group")))
        4
    """

    prior: PriorName | None = None
    """`oblivious` (the default) looks up no group. `biased` puts back what the groups explain.
    `parity` gives every pair of groups the same mean score."""
    blend: float | None = Field(None, ge=0, le=1)
    """A mix of two priors, from 0 (oblivious) to 1 (biased). Not together with `prior`."""
    balance: str | None = None
    """An attribute, or an intersection such as `gender+country`, whose groups each get their
    share of every list."""

    @model_validator(mode="after")
    def _one_prior(self) -> Self:
        if self.prior is not None and self.blend is not None:
            raise ValueError("give either `prior` or `blend`, not both")
        return self

    @property
    def bias(self) -> float:
        """The weight of the biased prior."""
        return float(self.prior == "biased") if self.blend is None else self.blend

    @property
    def prior_name(self) -> PriorName | Literal["blend"]:
        """What an answer calls the prior."""
        return "blend" if self.blend is not None else self.prior or "oblivious"

    @property
    def reads_attributes(self) -> bool:
        """Whether a request with these options looks up groups, whatever the model."""
        return bool(self.bias or self.prior == "parity" or self.balance)
