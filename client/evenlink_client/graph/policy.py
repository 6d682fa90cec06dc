"""What even means for the graph."""

# mypy: no-warn-return-any

from typing import Unpack

from evenlink_client import types
from evenlink_client.flavours import operation
from evenlink_client.graph.handle import Handle


class PolicyOperations(Handle):
    @operation
    async def set_policy(self, **options: Unpack[types.SetPolicyOptions]) -> types.PolicyState:
        """Replace the policy, from which trainings, surfaces, audits and `balance` all start.

        Example:
            shop.set_policy(targets={"shares": {"brand": {"own": 0.4, "other": 0.6}}})
        """
        return await self._repeatable("PUT", "policy", options)

    @operation
    async def policy(self) -> types.PolicyState:
        """The policy, and whether the live model was fitted to it."""
        return await self._session.get(self._path("policy"))

    @operation
    async def delete_policy(self) -> None:
        """Go back to the defaults, and to the live model's shares."""
        await self._delete("policy")
