"""Tells what in a query runs natively."""

from __future__ import annotations

from typing import TYPE_CHECKING, Any

from ferro.errors import FerroError
from ferro.plugin import PLUGIN_CLASS

if TYPE_CHECKING:
    from pyspark.sql import DataFrame


class Report(str):
    """The report's text. A notebook shows it as a table."""

    html: str

    def __repr__(self) -> str:
        return str(self)

    def _repr_html_(self) -> str:
        return self.html


def explain(frame: DataFrame) -> Report:
    """What in a query runs natively, and why the rest does not. The query is not run."""
    session: Any = frame.sparkSession
    if type(frame).__module__.startswith("pyspark.sql.connect"):
        raise FerroError("over Spark Connect, the report is in the server's Ferro tab")
    if PLUGIN_CLASS not in session.sparkContext.getConf().get("spark.plugins", ""):
        raise FerroError("Ferro is not in this session: start it with ferro.enable(builder)")
    scala = session._jvm.dev.ferro.Ferro
    report = Report(scala.explain(frame._jdf))
    report.html = scala.explainHtml(frame._jdf)
    return report
