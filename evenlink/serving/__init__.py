"""Lists and scores from a model, over the graph as it is now."""

from evenlink.serving.pool import can_balance
from evenlink.serving.recommender import Recommender
from evenlink.serving.request import ListRequest
from evenlink.serving.selection import Lists

__all__ = ["ListRequest", "Lists", "Recommender", "can_balance"]
