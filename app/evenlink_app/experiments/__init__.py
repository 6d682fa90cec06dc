"""Experiments between models, options and outside recommenders on a surface."""
