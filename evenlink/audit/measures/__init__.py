"""Measure the lists. Each measure that decides verdicts is a module that registers itself."""

import importlib
import pkgutil

from evenlink.audit.measures.base import VerdictMeasure, measure_named, registered

for _module in pkgutil.iter_modules(__path__):
    importlib.import_module(f"{__name__}.{_module.name}")

__all__ = ["VerdictMeasure", "measure_named", "registered"]
