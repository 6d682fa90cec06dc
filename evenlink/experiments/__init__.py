"""Experiments between recommenders, with people as the unit. `docs/experiments.md` has the method.

`Assignment` deals people out, `people_from` turns logs into a row for each person, and `analyse`
judges those.
"""

from evenlink.experiments.analysis import analyse
from evenlink.experiments.assignment import Assignment
from evenlink.experiments.people import People, people_from
from evenlink.experiments.places import evenness_of, uptake_by_rank
from evenlink.experiments.report import render_analysis, summary
from evenlink.experiments.results import Analysis, AnalysisOptions

__all__ = [
    "Analysis",
    "AnalysisOptions",
    "Assignment",
    "People",
    "analyse",
    "evenness_of",
    "people_from",
    "render_analysis",
    "summary",
    "uptake_by_rank",
]
