"""Training, what is live, and the schedule."""

# mypy: no-warn-return-any

from typing import Literal, Unpack

from evenlink_client import types
from evenlink_client.flavours import operation
from evenlink_client.frames import Frame
from evenlink_client.graph.data import Side
from evenlink_client.graph.handle import Handle


class ModelOperations(Handle):
    @operation
    async def train(self, **options: Unpack[types.TrainModelOptions]) -> types.Job:
        """Train a model, and wait. The job's `result` is its id; `promoted` says if it is live.

        Args:
            options: Such as `method`, `targets`, `gate` and `promote`.

        Example:
            shop.train(gate={"verdict": True})["result"]
        """
        return await self._run("models", options)

    @operation
    async def start_training(self, **options: Unpack[types.TrainModelOptions]) -> types.Job:
        """`train`, without waiting."""
        return await self._start("models", options)

    @operation
    async def models(self, limit: int | None = None) -> list[types.ModelSummary]:
        """The graph's models, newest first."""
        return await self._session.pages(self._path("models"), limit)

    @operation
    async def model(self, id: str = "live") -> types.ModelSummary:
        """A model's options, the targets that it reached, and what they cost."""
        return await self._session.get(self._path("models", id))

    @operation
    async def costs(self, model: str = "live") -> types.Costs:
        """What a model's targets cost each group, and what easing each would give back."""
        return await self._session.get(self._path("models", model, "costs"))

    @operation
    async def delete_model(self, id: str) -> None:
        """Delete a model that is not live."""
        await self._delete("models", id)

    @operation
    async def embeddings(
        self,
        model: str = "live",
        *,
        space: Literal["aligned", "raw"] = "aligned",
        side: Side = None,
    ) -> Frame:
        """A row for each node: `node`, `side` and `vector`."""
        path = self._path("models", model, "embeddings")
        return await self._session.frame(path, {"space": space, "side": side})

    @operation
    async def assignments(self, model: str = "live", *, side: Side = None) -> Frame:
        """A row for each node of a `fair_sc` model: `node`, `side` and `cluster`."""
        return await self._session.frame(self._path("models", model, "assignments"), {"side": side})

    @operation
    async def clusters(self, model: str = "live") -> types.Clusters:
        """What a `fair_sc` model's clusters are made of."""
        return await self._session.get(self._path("models", model, "clusters"))

    @operation
    async def live(self) -> types.LiveSettings:
        """The model and the scoring that requests get."""
        return await self._session.get(self._path("live"))

    @operation
    async def set_live(self, **settings: Unpack[types.SetLiveOptions]) -> types.LiveSettings:
        """Choose the live `model` and scoring. Settings left out return to their defaults."""
        return await self._repeatable("PUT", "live", settings)

    @operation
    async def previous_live(self) -> types.LiveSettings | None:
        """What `roll_back` would make live, if anything."""
        return (await self._session.get(self._path("rollback")))["to"]

    @operation
    async def roll_back(self, **expected: Unpack[types.RollBackOptions]) -> types.LiveSettings:
        """Return to the model and settings that were live before.

        Name the `model`, or all that `previous_live` gave, and no other can go live in its place.
        """
        return await self._session.call("POST", self._path("rollback"), expected)

    @operation
    async def set_schedule(
        self,
        every_seconds: float,
        model: types.TrainModelOptions,
        **options: Unpack[types.SetScheduleOptions],
    ) -> types.ScheduleState:
        """Retrain at this interval with the options `model`, whenever the data has changed."""
        body = {"every_seconds": every_seconds, "model": model, **options}
        return await self._repeatable("PUT", "schedule", body)

    @operation
    async def schedule(self) -> types.ScheduleState:
        """The schedule, and when it is next due."""
        return await self._session.get(self._path("schedule"))

    @operation
    async def delete_schedule(self) -> None:
        """Stop retraining."""
        await self._delete("schedule")
