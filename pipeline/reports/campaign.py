"""The pages of a bench campaign: one for each model, one for each blind test, and one of the whole."""

from dataclasses import replace
from pathlib import Path
from typing import TYPE_CHECKING

from humwatch.daq.errors import InputError
from humwatch.pipeline.lab.bench.campaign import PageWriters
from humwatch.pipeline.lab.bench.entries import BlindScore, FactorScore, Trained
from humwatch.pipeline.lab.bench.records import Records
from humwatch.pipeline.lab.bench.wording import across_text, answers_text, blind_text, level_table, set_text
from humwatch.pipeline.reports.page import SIMULATED, Grid, Page, Section

if TYPE_CHECKING:
    from humwatch.pipeline.diagnosis.model import Model

OUTDATED = "OUT OF DATE. The campaign's runs have changed since this model was trained."
ACROSS_PROCEDURE = (
    "The table counts windows, after any rejection. A level that was seen is judged with whole mountings held out, "
    "which is how the model should do at that level. One that was held out is judged by a model of the other levels "
    "alone, which is how it should do at a level that the campaign left out. There, unknown is the safe answer."
)
BLIND_PROCEDURE = (
    "The sensor was mounted again, and each condition was set once in a secret order. A relative model was first "
    "given a separate healthy recording as its reference. The answers are those that the running monitor gave. "
    "A trial's verdict is the answer of more than half of its windows."
)


def _write_model_page(model: "Model", across: FactorScore | None, manifest: Path, path: Path) -> None:
    _model_page(model, across, manifest).save(path)


def _model_page(model: "Model", across: FactorScore | None, manifest: Path) -> Page:
    from humwatch.pipeline.reports.evaluation import evaluation_page

    assert model.info.score is not None
    page = evaluation_page(model.info.score, model, str(manifest))
    if across is None:
        return page
    header, *rows = level_table(across)
    section = Section(f"Across the {across.factor}s", [across_text(across), Grid(header, rows), ACROSS_PROCEDURE])
    return replace(page, sections=[page.sections[0], section, *page.sections[1:]])


def _write_blind_page(score: BlindScore, trained: Trained, path: Path) -> None:
    sections = [_blind_section("", score)]
    Page(f"Blind test of {trained.method}", trained.path, [SIMULATED] * score.simulated, sections).save(path)


def _blind_section(title: str, score: BlindScore) -> Section:
    rows = [(trial.path, set_text(trial), trial.verdict, answers_text(trial.answers)) for trial in score.trials]
    return Section(title, [blind_text(score), BLIND_PROCEDURE, Grid(("Recording", "Set", "Verdict", "Windows"), rows)])


def campaign_page(records: Records) -> Page:
    """The campaign's latest model, with every blind test since it was trained."""
    from humwatch.pipeline.diagnosis.model import load_model

    if (trained := records.latest(Trained)) is None:
        raise InputError(f"The campaign in {records.folder} has no model yet. Train one in `humwatch bench` first.")
    page = _model_page(load_model(records.folder / trained.path), trained.across, records.manifest)
    scores = [entry for entry in records.entries[records.entries.index(trained) :] if isinstance(entry, BlindScore)]
    blind = [_blind_section(f"Blind test {number}", score) for number, score in enumerate(scores, 1)]
    warnings = [*page.warnings, *[OUTDATED] * (trained.manifest != records.fingerprint)]
    return Page(f"Bench campaign: {trained.method}", page.subtitle, warnings, [*page.sections, *blind])


PAGE_WRITERS = PageWriters(_write_model_page, _write_blind_page)
