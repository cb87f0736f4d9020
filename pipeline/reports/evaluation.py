"""The report of an evaluation, as a page and as lines for a terminal."""

from collections import Counter
from collections.abc import Iterator, Sequence

from humwatch.pipeline.diagnosis.learning.arming import why_not_armed
from humwatch.pipeline.diagnosis.learning.score import Score, Share, percent
from humwatch.pipeline.diagnosis.learning.training import classifiers_for
from humwatch.pipeline.diagnosis.methods.registry import method_named
from humwatch.pipeline.diagnosis.model import Model, ModelInfo
from humwatch.pipeline.reports.page import SIMULATED, Grid, Page, Picture, Section, Tiles
from humwatch.pipeline.reports.provenance import gated_text, signal_facts, size_text

NOT_VALIDATED = (
    "NOT VALIDATED. A class can be tested only if it has two runs or more. Record each again on another day or after "
    "remounting the sensor, and give those files another run."
)
MOST_RUNS_DRAWN = 30


def warnings_of(score: Score) -> list[str]:
    if score.model is not None:
        return [SIMULATED] * score.simulated + list(_model_warnings(score))
    why_not = why_not_armed(score) if score.validated and score.chosen_method in classifiers_for("auto") else None
    unarmed = [f"NOT ARMED BY DEFAULT. {why_not}"] if why_not else []
    return [SIMULATED] * score.simulated + [NOT_VALIDATED] * (not score.validated) + unarmed


def _model_warnings(score: Score) -> Iterator[str]:
    if not score.validated:
        yield (
            f"SCORED ON ITS OWN TRAINING DATA. The model learned from {score.trained_on} of these windows, so the "
            "figures flatter it. Score it on new recordings."
        )
    if score.new_classes:
        yield (
            f"NEW LABELS. The model has no class {', '.join(score.new_classes)}, so those windows count as wrong. The "
            "best that it can do is call them unknown."
        )


def evaluation_lines(score: Score, more: Sequence[tuple[str, str]] = ()) -> Iterator[str]:
    """The whole score as plain text, with `more` rows under its figures."""
    yield from warnings_of(score)
    rows = [*summary_rows(score), *more]
    for name, value in rows:
        yield f"{name:<{max(len(name) for name, _ in rows)}}  {value}"
    if score.confusion is not None:
        yield from ("", "Rows are true classes, and columns the named ones in the same order.")
        for name, counts in zip(score.classes, score.confusion, strict=True):
            cells = (f"{count or '.':>{len(str(score.windows))}}" for count in counts)
            yield f"{name:<{max(map(len, score.classes))}}  {' '.join(cells)}"


def summary_rows(score: Score) -> list[tuple[str, str]]:
    """Every figure that this score has, with its name."""
    method = score.method if score.method == score.chosen_method else f"auto, which chooses {score.chosen_method}"
    rows = [(name, str(share)) for name, share in _verdict_shares(score).items()]
    if score.misnamed is not None:
        rows.append(("Given a wrong label", str(score.misnamed)))
    if score.accuracy is not None and score.macro_recall is not None:
        rows.append(("Balanced accuracy (macro recall)", percent(score.macro_recall)))
        name = "Accuracy" if score.model else "Accuracy, runs held out"
        rows.append((name, f"{percent(score.accuracy)} ({score.interval_text})"))
    rows += [
        ("Model", f"{score.model} ({method})") if score.model else ("Method", method),
        ("Data", size_text(score.windows, score.runs, len(score.classes))),
    ]
    if score.model and score.untested_classes:
        rows.append(("Classes not in this data", ", ".join(score.untested_classes)))
    if score.reference_windows:
        rows.append(("Healthy references, not scored", f"{score.reference_windows:,} windows"))
    if score.gated:
        rows.append(("Kept out by the gate", gated_text(score.gated)))
    shares = {
        "Accuracy, random split as in the papers": score.random_split_accuracy,
        "Average accuracy (VMD paper, Eq. 11)": score.average_accuracy,
        "Macro precision": score.macro_precision,
    }
    rows += [(name, percent(share)) for name, share in shares.items() if share is not None]
    errors = {"Mean error of the named class": score.class_error, "RMS error of the severity": score.severity_error}
    rows += [(name, f"{size:.2f} {score.severity_unit}".strip()) for name, size in errors.items() if size is not None]
    if len(by_method := score.balanced_accuracy_by_method) > 1:
        rows.append(
            ("Each method alone, balanced", ", ".join(f"{name} {percent(its)}" for name, its in by_method.items()))
        )
    return rows


def evaluation_page(score: Score, model: Model, source: str) -> Page:
    """`model` is the one that was scored, or that training on all the data gives, and `source` names the data."""
    from humwatch.pipeline.reports.figures import draw_map

    sections = [Section("", [_headline(score)])]
    if score.confusion is not None:
        sections.append(
            Section(
                "Results" if score.model else "Held-out runs",
                [_procedure(score), *_held_out_pictures(score, score.confusion)],
            )
        )
    sections.append(Section("All figures", [Grid((), summary_rows(score))]))
    if "training_points" in model.arrays and not score.model:
        points, classes = model.arrays["training_points"], model.arrays["training_classes"]
        caption = f"The windows as {model.method} sees them. It was fitted to these same windows, so the map flatters."
        drawn = Picture(
            caption,
            lambda figure: draw_map(figure.subplots(), points, classes, model.info.classes),
            simulated=score.simulated,
        )
        sections.append(Section("Map of the classes", [drawn]))
    sections.append(Section("Signal and settings", [Grid((), _provenance(model.info))]))
    title = f"Evaluation of the {score.method} model {score.model}" if score.model else f"Evaluation of {score.method}"
    return Page(title, source, warnings_of(score), sections)


def _verdict_shares(score: Score) -> dict[str, Share]:
    return score.mistakes | ({method_named(score.chosen_method).rejection: score.rejected} if score.rejected else {})


def _headline(score: Score) -> Tiles:
    tiles = [
        (name, percent(its.share), f"{its.count} of {its.of} windows") for name, its in _verdict_shares(score).items()
    ]
    if score.accuracy is None:
        tiles.append(("Accuracy", "not validated", "no run to hold out"))
    else:
        how = "" if score.model else "with runs held out; "
        tiles.append(("Accuracy", percent(score.accuracy), how + score.interval_text))
    if score.random_split_accuracy is not None:
        tiles.append(
            ("Random split", percent(score.random_split_accuracy), "accuracy as the papers take it, which can flatter")
        )
    return Tiles(tiles)


def _procedure(score: Score) -> str:
    text = (
        "The model was scored as it is, and nothing was fitted to this data."
        if score.model
        else f"Whole runs were held out in {score.folds} folds, and every scale, projection and limit was fitted "
        "without them."
    )
    text += (
        " Accuracy takes each window's best class, before any rejection. A missed fault is a fault's window "
        "that read healthy, and a false alarm a healthy window that was given a fault's name."
    )
    if score.method == "auto":
        choices = ", ".join(f"{name} in {count}" for name, count in Counter(score.method_by_fold).items())
        text += f" The method too was chosen anew inside each fold, by balanced accuracy: {choices}."
    return text


def _held_out_pictures(score: Score, confusion: list[list[int]]) -> list[Picture]:
    from humwatch.pipeline.reports.figures import draw_confusion, draw_shares

    def bars(caption: str, shares: dict[str, float]) -> Picture:
        inches = 7, 0.5 + 0.28 * len(shares) + 0.2 * score.simulated
        return Picture(caption, lambda figure: draw_shares(figure.subplots(), shares), inches, score.simulated)

    side = min(2.4 + 0.3 * len(confusion), 9)
    caption = "Windows by true class and by the class that was named. Errors are orange."
    pictures = [
        Picture(
            caption,
            lambda figure: draw_confusion(figure.subplots(), confusion, score.classes),
            (side + 0.5, side),
            score.simulated,
        )
    ]
    by_run = score.accuracy_by_run
    caption = "Accuracy on each run." if score.model else "Accuracy on each run while it was held out."
    if len(by_run) > MOST_RUNS_DRAWN:
        caption = f"Accuracy on the worst {MOST_RUNS_DRAWN} of {len(by_run)} runs."
        by_run = dict(sorted(by_run.items(), key=lambda item: item[1])[:MOST_RUNS_DRAWN])
    pictures.append(bars(caption, by_run))
    if len(by_method := score.balanced_accuracy_by_method) > 1:
        pictures.append(bars("Balanced accuracy of each method alone, on the same folds.", by_method))
    return pictures


def _provenance(info: ModelInfo) -> list[tuple[str, str]]:
    own = getattr(info.settings, table) if (table := method_named(info.method).settings_table) else ()
    return [
        *signal_facts(info),
        ("Healthy class", info.healthy or "none, so every class reads as a fault"),
        ("Settings", ", ".join([f"engine={info.engine}", f"seed={info.settings.seed}", *(f"{k}={v}" for k, v in own)])),
    ]
