"""What the key routes take and give."""

from datetime import datetime
from typing import Annotated

from pydantic import BaseModel, Field

from evenlink.options import Options
from evenlink_app.records.keys import Scope
from evenlink_app.schemas import NAME, example

_EXAMPLE = {"name": "storefront", "scopes": ["read"], "graphs": ["friends"]}
_STORED = {"id": "6463f1a2b3c4d1a1b1c1d1e", "created_at": "2027-01-04T09:30:00Z"}


class KeyRequest(Options):
    model_config = example(**_EXAMPLE)
    name: str = Field("", pattern=r"^[^\x00-\x1f]{0,200}$")
    """What it is for."""
    scopes: list[Scope] = Field(min_length=1, max_length=4)
    graphs: list[Annotated[str, Field(pattern=NAME)]] | None = Field(None, max_length=1000)
    """The names of the only graphs that it may see. Null means all."""


class Grant(BaseModel):
    model_config = example(id=_STORED["id"], scopes=["read"], graphs=["friends"])
    id: str
    scopes: list[Scope]
    graphs: list[str] | None


class KeySummary(Grant):
    model_config = example(**_EXAMPLE, **_STORED)
    name: str
    created_at: datetime
    schedules: list[str] = []
    """The graphs whose schedule it set. Revoking it ends those schedules."""
    webhooks: list[str] = []
    """The graphs whose webhook it set. Revoking it stops those webhooks."""


class NewKey(KeySummary):
    model_config = example(**_EXAMPLE, **_STORED, key="evl_…")
    key: str
    """Shown only now. The service keeps just its hash."""
