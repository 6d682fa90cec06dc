"""Recommendations that are fair, and shown to be."""

from evenlink.graph.graph import Graph
from evenlink.methods import spectral
from evenlink.methods.debayes.method import Embedding
from evenlink.methods.hybrid.method import Hybrid
from evenlink.methods.spectral.method import Spectral
from evenlink.model.model import Model
from evenlink.model.policy import Policy
from evenlink.model.targets import Targets
from evenlink.options import Scoring
from evenlink.saving import load, save
from evenlink.serving import Ledger, Recommender, Showings, Surface, SurfaceOptions
from evenlink.serving.wanted import wanted_labels
from evenlink.training import fit

__all__ = [
    "Embedding",
    "Graph",
    "Hybrid",
    "Ledger",
    "Model",
    "Policy",
    "Recommender",
    "Scoring",
    "Showings",
    "Spectral",
    "Surface",
    "SurfaceOptions",
    "Targets",
    "fit",
    "load",
    "save",
    "spectral",
    "wanted_labels",
]
