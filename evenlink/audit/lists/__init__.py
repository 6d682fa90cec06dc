"""Gather the lists to judge, with the groups of their owners and of the nodes that they show."""
