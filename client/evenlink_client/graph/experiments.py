"""Experiments between models, options and your own recommender."""

# mypy: no-warn-return-any

from typing import Unpack

from evenlink_client import types
from evenlink_client.flavours import operation
from evenlink_client.graph.audits import Report
from evenlink_client.graph.handle import Handle


class ExperimentOperations(Handle):
    @operation
    async def start_experiment(
        self, **options: Unpack[types.StartExperimentOptions]
    ) -> types.Experiment:
        """Deal a surface's people out to `arms`, of which the first is the control.

        Example:
            arms = [{"name": "ours", "outside": True}, {"name": "even"}]
            shop.start_experiment(surface="home", arms=arms, metric="value")["id"]
        """
        return await self._session.call("POST", self._path("experiments"), options)

    @operation
    async def experiments(self, limit: int | None = None) -> list[types.ExperimentSummary]:
        """Each one's arms and status, newest first."""
        return await self._session.pages(self._path("experiments"), limit)

    @operation
    async def experiment(self, id: str) -> types.Experiment:
        """One experiment, with its latest `analysis` and the `summary` of that."""
        return await self._session.get(self._path("experiments", id))

    @operation
    async def analyse(self, id: str) -> types.Experiment:
        """Analyse an experiment now, wait, and give it with the new `analysis`.

        Example:
            shop.analyse(id)["analysis"]["arms"]["even"]["verdict"]
        """
        job = await self._session.call("POST", self._path("experiments", id, "analyses"))
        await self._session.wait(job)
        return await self._session.get(self._path("experiments", id))

    @operation
    async def experiment_report(self, id: str) -> Report:
        """Its latest analysis, as the text of one page of HTML."""
        return Report(await self._session.get(self._path("experiments", id, "report")))

    @operation
    async def stop_experiment(self, id: str, ship: str | None = None) -> types.Experiment:
        """The surface takes the settings of the arm to `ship`, or else goes back to its own."""
        path = self._path("experiments", id, "stop")
        return await self._session.call("POST", path, {"ship": ship})

    @operation
    async def roll_back_experiment(self, id: str) -> types.Experiment:
        """The surface gets back the settings that the shipped arm replaced."""
        return await self._session.call("POST", self._path("experiments", id, "rollback"))

    @operation
    async def delete_experiment(self, id: str) -> None:
        """Delete one that has stopped, with its analysis and all that names its people."""
        await self._delete("experiments", id)
