"""A verdict with the tables and figures behind it, for a script or a notebook."""

from base64 import b64encode
from html import escape
from itertools import islice
from typing import Self

import numpy as np
from pydantic import PrivateAttr

from dyneff.core.errors import InputError
from dyneff.core.table import Tables, size
from dyneff.core.verdict import Verdict
from dyneff.report.data import ReportData
from dyneff.report.figures.files import FigureFile, standalone_figures
from dyneff.store.database import decision_tables

_FIGURES_SHOWN = 4


class Result(Verdict):
    """What `pilot` and `verify` return. Its JSON is the verdict's."""

    _data: ReportData | None = PrivateAttr(default=None)

    @classmethod
    def of(cls, data: ReportData) -> Self:
        result = cls(**dict(data.verdict))
        result._data = data
        return result

    @property
    def tables(self) -> Tables:
        """Those of `database`, by name. Each is a dict of columns, which pandas and polars take as it is."""
        data = self._require_data()
        tables = data.tables | decision_tables(data.judgement)
        return {
            name: {column: np.asarray(values) for column, values in table.items()}
            for name, table in tables.items()
            if size(table)
        }

    @property
    def figures(self) -> dict[str, FigureFile]:
        """The report's figures by name, each with its `svg` and the `csv` of its numbers."""
        return standalone_figures(self._require_data())

    def _require_data(self) -> ReportData:
        if self._data is None:
            raise InputError("this copy of a verdict holds no scores: read them with `dyneff.query`")
        return self._data

    def __eq__(self, other: object) -> bool:
        return isinstance(other, Verdict) and self.plain() == other.plain()

    def _repr_html_(self) -> str:
        figures = self.figures if self._data else {}
        parts = [super()._repr_html_()]
        for name, figure in islice(figures.items(), _FIGURES_SHOWN):
            # As an image, so that its styles and the notebook's leave each other alone.
            source = "data:image/svg+xml;base64," + b64encode(figure.svg.encode()).decode()
            parts.append(f'<p><img style="max-width:100%" alt="{escape(name)}" src="{source}"></p>')
        if rest := list(figures)[_FIGURES_SHOWN:]:
            parts.append(f"<p>Also in <code>.figures</code>: {escape(', '.join(rest))}</p>")
        return "".join(parts)
