"""Spectral clustering with fairness constraints (Kleindessner et al., ICML 2019)."""

from evenlink.methods.spectral.reports import ClusterReport, clustering_of, plain_report, report

__all__ = ["ClusterReport", "clustering_of", "plain_report", "report"]
