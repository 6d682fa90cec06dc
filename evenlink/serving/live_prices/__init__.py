"""Prices that follow the lists that are really served, and so hold the targets on them."""
