"""Measure accuracy and scores on edges that a model has not seen."""
