"""One graph's operations, a module for each subject."""

from evenlink_client.flavours import Awaiting, Blocking
from evenlink_client.graph.audits import AuditOperations
from evenlink_client.graph.data import DataOperations
from evenlink_client.graph.experiments import ExperimentOperations
from evenlink_client.graph.lists import ListOperations
from evenlink_client.graph.models import ModelOperations
from evenlink_client.graph.monitoring import MonitoringOperations
from evenlink_client.graph.policy import PolicyOperations
from evenlink_client.graph.surfaces import SurfaceOperations


class _Operations(
    DataOperations,
    PolicyOperations,
    ModelOperations,
    ListOperations,
    SurfaceOperations,
    ExperimentOperations,
    AuditOperations,
    MonitoringOperations,
):
    pass


class Graph(_Operations, Blocking):
    """A graph on the service, from `Client.graph`. Options have the names that the API has."""


class AsyncGraph(_Operations, Awaiting):
    """`Graph` for asyncio: the same methods, awaited."""
