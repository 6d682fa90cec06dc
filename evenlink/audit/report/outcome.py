"""The result of an audit, with the ways to read it."""

from collections.abc import Mapping
from html import escape

import pyarrow as pa

from evenlink.audit.report.group_table import group_table
from evenlink.audit.report.render import render_report
from evenlink.audit.results import AuditData


class Audit(AuditData):
    """A verdict, the findings in plain sentences, and every figure behind them."""

    def report(self, provenance: Mapping[str, str] | None = None) -> str:
        """One page of HTML. `provenance` has a text for each label, such as the graph's name."""
        return render_report(self, provenance or {})

    def group_table(self) -> pa.Table:
        """A row for each group of each attribute, as the judged system treats it."""
        return group_table(self)

    def _repr_html_(self) -> str:
        """In a notebook: the report in a frame, so that its styles and the page's stay apart."""
        return (
            '<iframe title="Fairness audit" sandbox style="width:100%;height:720px;border:0" '
            f'srcdoc="{escape(self.report())}"></iframe>'
        )
