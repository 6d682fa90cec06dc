"""Suggest what would help: try other settings, and name those that cure a disparity."""
