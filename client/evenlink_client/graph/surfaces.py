"""The places where lists are shown."""

# mypy: no-warn-return-any

from typing import Unpack

from evenlink_client import types
from evenlink_client.flavours import operation
from evenlink_client.graph.handle import Handle


class SurfaceOperations(Handle):
    @operation
    async def set_surface(
        self, name: str, **options: Unpack[types.SetSurfaceOptions]
    ) -> types.SurfaceSummary:
        """Make a surface, or replace all its options. Lists go to it with `surface=name`.

        Example:
            shop.set_surface("home", k=6, filter={"stock": {"gt": 0}}, fallback="trending")
        """
        return await self._session.call(
            "PUT", self._path("surfaces", name), options, repeatable=True
        )

    @operation
    async def change_surface(
        self, name: str, **options: Unpack[types.ChangeSurfaceOptions]
    ) -> types.SurfaceSummary:
        """Replace just these options of a surface, and of its `targets` just those named."""
        return await self._session.call(
            "PATCH", self._path("surfaces", name), options, repeatable=True
        )

    @operation
    async def surface(self, name: str) -> types.SurfaceSummary:
        """Its options, how many lists it has served, and what its targets have reached."""
        return await self._session.get(self._path("surfaces", name))

    @operation
    async def surfaces(self) -> list[types.SurfaceSummary]:
        """All of them by name, with those that are built in."""
        return (await self._session.get(self._path("surfaces")))["items"]

    @operation
    async def delete_surface(self, name: str) -> None:
        """Delete it, with its counts and prices."""
        await self._delete("surfaces", name)
