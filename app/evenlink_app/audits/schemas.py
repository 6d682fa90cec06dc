"""What the audit routes take and give."""

from datetime import datetime

from pydantic import BaseModel

from evenlink.audit import Audit, AuditOptions, Evenness, Fairness, Measure, Verdict
from evenlink.audit.options import Mode
from evenlink.graph.graph import SideName
from evenlink_app.audits.standing import Staleness, Standing, Subject
from evenlink_app.models.schemas import MODEL_ID
from evenlink_app.schemas import example
from evenlink_app.serving.schemas import ModelId
from evenlink_app.tables.audits import AuditRecord
from evenlink_app.tables.base import Json

_HEADING = {
    "id": "6463f1a2b3c4d3a3b3c3d3e",
    "model": MODEL_ID,
    "graph_revision": 2,
    "created_at": "2027-01-04T09:30:00Z",
    "subject": "live",
    "verdict": "disparity",
}
_AUC = {"value": 0.92, "low": 0.91, "high": 0.93}
_GENDER = {
    "exposure_ratio": {"value": 0.61, "low": 0.61, "high": 0.61},
    "verdict": "disparity",
    "verdicts": {"exposure_ratio": "disparity"},
    "limits": {"exposure_ratio": 0.8},
}


class AuditRequest(AuditOptions):
    """Scoring options that are left out are the live ones; an empty `balance` turns it off."""

    model_config = example(splits=1, attributes=["gender"])
    model: ModelId = "live"


class _Heading(BaseModel):
    id: str
    model: str | None
    graph_revision: int
    created_at: datetime
    subject: Subject | None = None
    """`live` for the model and settings that were live, and `trial` for any other. `shown` is for
    impressions, and `given` for given lists. An audit from before 0.3.0 has none."""
    stale: list[Staleness] = []
    """What has changed since: the `groups`, or what is `live`. The audit is then out of date."""
    own_limits: list[str] = []
    """Its options that may be looser than the policy's or the defaults. Its pass is then none by
    the graph's standard."""


class StoredAudit(Audit, _Heading):
    model_config = example(
        **_HEADING,
        findings=["gender: members of “f” are shown 24% less often than is their due, …"],
        systems={"model": {"auc": _AUC, "attributes": {"gender": _GENDER}}},
        options={"mode": "splits", "splits": 1, "k": 10},
        scope={"kind": "unipartite", "nodes": 500, "edges": 4000}
        | {"listing_nodes": 500, "lists": 500, "possible_pairs": 124_750},
        rules=2,
    )


class AttributeHeadline(Evenness):
    relative_dp: Measure | None = None


class SurfaceHeadline(BaseModel):
    verdict: Verdict
    lists: int
    too_few: bool
    """Whether it is undecided for want of lists, which keeps no other surface from a pass."""
    attributes: dict[str, AttributeHeadline]


def _headlines(attributes: dict[str, Fairness]) -> Json:
    return {
        name: AttributeHeadline(**dict(each.evenness()), relative_dp=each.relative_dp).model_dump()
        for name, each in attributes.items()
    }


class AuditSummary(_Heading):
    """The main measures of the system that was judged."""

    model_config = example(
        **_HEADING, mode="splits", setting={}, auc=_AUC, ndcg=None, attributes={"gender": _GENDER}
    )
    verdict: Verdict
    mode: Mode
    side: SideName | None = None
    """Whose lists were judged."""
    setting: dict[str, str | float]
    """The scoring options."""
    auc: Measure | None
    ndcg: Measure | None
    attributes: dict[str, AttributeHeadline]
    surface: str | None = None
    """The surface that `attributes` is about. Of several, it is the one that decides."""
    surfaces: dict[str, SurfaceHeadline] = {}

    @classmethod
    def of(cls, standing: Standing, record: AuditRecord) -> "AuditSummary":
        return cls.model_validate(record.fields() | {"stale": standing.stale(record)})

    @staticmethod
    def facts(audit: Audit) -> Json:
        """What a row keeps of an audit, so that a listing reads no file. It names no group."""
        judged = audit.judged
        surfaces = {
            name: each.model_dump(include={"verdict", "lists", "too_few"})
            | {"attributes": _headlines(each.attributes)}
            for name, each in audit.surfaces.items()
        }
        setting = audit.options.model_dump(include={"prior", "blend", "balance"}, exclude_none=True)
        about = audit.options.model_dump(include={"mode", "side"})
        about |= {"verdict": audit.verdict, "setting": setting}
        about |= {"surface": audit.scope.surface, "surfaces": surfaces}
        attributes = _headlines(judged.attributes)
        return judged.model_dump(include={"auc", "ndcg"}) | about | {"attributes": attributes}
