"""What `evaluate` gives."""

from collections.abc import Callable
from functools import cached_property
from typing import Any, Self

from pydantic import PrivateAttr

from humwatch.api.frames import Tabular, plain
from humwatch.api.paths import PathName, path_of
from humwatch.pipeline.diagnosis.learning.outcomes import Scored
from humwatch.pipeline.diagnosis.learning.predictions import WindowPrediction
from humwatch.pipeline.diagnosis.learning.score import Score
from humwatch.pipeline.diagnosis.model import Model
from humwatch.pipeline.reports.evaluation import evaluation_lines, evaluation_page
from humwatch.pipeline.reports.page import Page


class Evaluation(Score, Tabular):
    """A score, whose attributes are the keys of `evaluate --json`. As a table, it has a row for every window."""

    _predictions: list[WindowPrediction] = PrivateAttr()
    _source: str = PrivateAttr()
    # A method is fitted to all the data only if its report is asked for.
    _fitted: Callable[[], Model] = PrivateAttr()

    @classmethod
    def of(cls, scored: Scored, source: str, fitted: Callable[[], Model]) -> Self:
        evaluation = cls(**dict(scored.score))
        evaluation._predictions, evaluation._source, evaluation._fitted = scored.predictions, source, fitted
        return evaluation

    @property
    def predictions(self) -> list[WindowPrediction]:
        return self._predictions

    def to_dict(self) -> dict[str, list[Any]]:
        columns = zip(*self._predictions, strict=True)
        return {name: list(map(plain, its)) for name, its in zip(WindowPrediction._fields, columns, strict=True)}

    def save_report(self, path: PathName) -> None:
        """As HTML or PDF, by the name's ending."""
        self._page().save(path_of("path", path))

    def save_figures(self, folder: PathName) -> None:
        """Each of the report's figures as SVG, with its data as CSV."""
        self._page().save_figures(path_of("folder", folder))

    @cached_property
    def _model(self) -> Model:
        return self._fitted()

    def _page(self) -> Page:
        return evaluation_page(self, self._model, self._source)

    def __repr__(self) -> str:
        return "\n".join(evaluation_lines(self))

    __str__ = __repr__
