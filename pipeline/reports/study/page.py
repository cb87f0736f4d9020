"""The study's report, and the few lines of it that a terminal shows."""

from dataclasses import replace

from humwatch.pipeline.diagnosis.learning.score import percent
from humwatch.pipeline.lab.study.comparisons import CEEMDAN_CHOICE, VMD_CHOICE
from humwatch.pipeline.lab.study.scoring import HELD_OUT, RANDOM, TOGETHER, Outcome, Trial
from humwatch.pipeline.lab.study.study import Study
from humwatch.pipeline.reports.evaluation import NOT_VALIDATED
from humwatch.pipeline.reports.page import SIMULATED, Grid, Page, Section, Tiles
from humwatch.pipeline.reports.provenance import gated_text, signal_facts, size_text
from humwatch.pipeline.reports.study import ceemdan_paper, parts, vmd_paper

PAPERS = {"VMD paper": VMD_CHOICE, "CEEMDAN paper": CEEMDAN_CHOICE}
READING = (
    "The random split tests a random fifth of each class's windows, as the VMD paper does. It flatters, since windows "
    "of one recording land on both sides. With runs held out, whole runs are tested in turn, and every scale and "
    "projection is fitted without them: believe that figure. Clustered together is the CEEMDAN paper's own way, in "
    "which nothing learns from the labels. The best of many trials flatters too, so confirm it on new recordings."
)


def warnings_of(study: Study) -> list[str]:
    warnings = [SIMULATED] * study.table.simulated
    if untested := study.untested_classes:
        warnings.append(f"{NOT_VALIDATED} No held-out run has tested: {', '.join(untested)}.")
    return warnings


def name_of(trial: Trial) -> str:
    steps = ["denoising"] * trial.denoised + [trial.decomposition, trial.features] + ["PCA"] * trial.pca
    return ", ".join([*steps, trial.recogniser])


def headline(study: Study) -> Grid:
    """Each paper's own method, and the best trial of its comparison. A tie goes to the paper."""
    split, rows = parts.splits_in(study)[-1], []
    for paper, choice in PAPERS.items():
        own = study.outcomes[choice]
        rivals = [outcome for trial, outcome in study.outcomes.items() if trial.comparison == choice.comparison]
        best = max([own, *rivals], key=lambda outcome: outcome.scores[split].confusion.accuracy)
        rows.append([paper, name_of(choice), parts.share(own, RANDOM), _held_out(own)])
        if best is not own:
            rows.append(
                [f"Best of its {len(rivals)} trials", name_of(best.trial), parts.share(best, RANDOM), _held_out(best)]
            )
    return Grid(["", "Method", "Random split", "Runs held out (95% interval)"], rows)


def _held_out(outcome: Outcome) -> str:
    if HELD_OUT not in outcome.scores:
        return "not validated"
    return f"{parts.share(outcome, HELD_OUT)} ({' to '.join(map(percent, outcome.scores[HELD_OUT].interval))})"


def study_page(study: Study, source: str) -> Page:
    """`source` names the data."""
    tiles = [
        (paper, parts.share(study.outcomes[choice], split), split)
        for paper, choice in PAPERS.items()
        for split in parts.SIDE_BY_SIDE
    ]
    tiles.append(("CEEMDAN paper", parts.share(study.outcomes[CEEMDAN_CHOICE], TOGETHER), TOGETHER))
    sections = [
        Section("", [Tiles(tiles), headline(study), READING]),
        *vmd_paper.sections(study),
        *ceemdan_paper.sections(study),
        Section("Data and settings", [Grid((), _provenance(study))]),
    ]
    if study.table.simulated:
        sections = [replace(its, title=its.title and f"{its.title} (simulated)") for its in sections]
    return Page("The papers' comparisons", source, warnings_of(study), sections)


def data_line(study: Study) -> str:
    return size_text(len(study.records), len(study.table.run_names), len(study.classes.names))


def _provenance(study: Study) -> list[tuple[str, str]]:
    table, recipe, settings = study.table, study.table.recipe, study.table.recipe.settings
    scores = study.outcomes[VMD_CHOICE].scores
    return [
        ("Data", data_line(study)),
        ("Classes", ", ".join(f"{name} ({table.labels.count(name)} windows)" for name in study.classes.names)),
        ("Kept out by the gate", gated_text(table.gated) or "none"),
        ("Windows tested", ", ".join(f"{split}: {its.confusion.windows:,}" for split, its in scores.items())),
        *signal_facts(recipe),
        ("Engine", "reference (vmdpy and EMD-signal)" if settings.engine == "reference" else settings.engine),
        ("Seed", str(settings.seed)),
        *((name, ", ".join(f"{k}={v}" for k, v in getattr(settings, name))) for name in ("vmd_mlp", "ceemdan_dpc")),
    ]
