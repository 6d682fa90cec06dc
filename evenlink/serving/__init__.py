"""Lists and scores from a model, over the graph as it is now."""

from evenlink.serving.caps import Showings
from evenlink.serving.live_prices.ledger import Ledger
from evenlink.serving.pool import can_balance
from evenlink.serving.recommender import Recommender
from evenlink.serving.request import ListRequest
from evenlink.serving.selection import Lists
from evenlink.serving.surface import Surface
from evenlink.serving.surface_options import SurfaceOptions

__all__ = [
    "Ledger",
    "ListRequest",
    "Lists",
    "Recommender",
    "Showings",
    "Surface",
    "SurfaceOptions",
    "can_balance",
]
