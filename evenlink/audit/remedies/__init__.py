"""Suggest what would help: try other settings and trainings, and name those that are cures."""
