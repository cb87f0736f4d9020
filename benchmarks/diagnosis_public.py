"""The diagnosis on public measured recordings. None is a transformer's vibration."""

from collections import Counter, defaultdict
from collections.abc import Iterable, Iterator
from itertools import product

import numpy as np

from benchmarks.report import PUBLIC_DATA, met
from humwatch.daq.files.options import ReadOptions
from humwatch.daq.files.source import read_windows
from humwatch.daq.stream import Window
from humwatch.pipeline.batch.executor.base import on_threads
from humwatch.pipeline.diagnosis.features.spectrum import line_orders, spectrum_of, track_mains
from humwatch.pipeline.diagnosis.judge import judge
from humwatch.pipeline.diagnosis.learning import training
from humwatch.pipeline.diagnosis.learning.classes import classes_of
from humwatch.pipeline.diagnosis.learning.examples import Example, examples_of
from humwatch.pipeline.diagnosis.learning.manifest import read_manifest
from humwatch.pipeline.diagnosis.learning.score import Share, percent
from humwatch.pipeline.diagnosis.learning.table import FeatureTable
from humwatch.pipeline.diagnosis.methods import spectral
from humwatch.pipeline.diagnosis.model import Model
from humwatch.pipeline.diagnosis.quality.gate import inspect

Row = tuple[str, str, str, str]
# Folder, rate, and the least accuracy.
SETS = (("cwru", 12000, 0.995), ("uestc-bearing", 20000, 0.995), ("itsc-motor-current", 1000, 0.9))
LONG_WINDOW_SECONDS = 9


def states_of(model: Model, windows: Iterable[Window]) -> Counter[str]:
    return Counter(judge(model, window, inspect(window)).state for window in windows)


def share_of(states: Counter[str], state: str) -> Share:
    return Share(count=states[state], of=states.total())


def bearings_and_motor() -> Iterator[Row]:
    for name, rate, least in SETS:
        table = training.measure(_examples(f"{name}/manifest.csv", rate), "auto", map_tasks=on_threads)
        score = training.validate(table, "auto").score
        yield f"{name}, runs held out, `auto`", percent(score.accuracy), f"{least:.1%}", met(score.accuracy >= least)
        for method, accuracy in score.accuracy_by_method.items():
            yield f"{name}, runs held out, `{method}`", percent(accuracy), "", ""
        yield f"{name}, `spectral`", "{} right, {} wrong, {} `unknown`".format(*_held_out_verdicts(table)), "", ""
        unseen, known = _with_a_class_left_out(table)
        targets = (
            [("80%", met(unseen.share >= 0.8)), ("at most 5%", met(known.share <= 0.05))] if name == "cwru" else []
        )
        for what, share in (("the unseen class", unseen), ("known classes", known)):
            yield (
                f"{name}, a class and a run left out: {what} `unknown`",
                str(share),
                *(targets.pop(0) if targets else ("", "")),
            )

    for manifest, rate, most in (("cwru/by-bearing.csv", 12000, 175 // 2), ("ceiling-fan/manifest.csv", 200, None)):
        right, wrong, unknown = _held_out_verdicts(training.measure(_examples(manifest, rate), "spectral"))
        target = (f"at most {most} wrong", met(wrong <= most)) if most else ("", "")
        yield f"{manifest}, `spectral`", f"{right} right, {wrong} wrong, {unknown} `unknown`", *target


def baselines() -> Iterator[Row]:
    yield from _run_to_failure()
    yield from _ceiling_fan()
    model = training.train(_examples("uestc-bearing/healthy.csv", 20000), "baseline", map_tasks=on_threads)
    later = sorted(PUBLIC_DATA.glob("uestc-bearing/N_*_5.mat"))
    healthy = share_of(states_of(model, (w for p in later for w in read_windows(p, ReadOptions(20000)))), "changed")
    yield "uestc baseline: later healthy windows `changed`", str(healthy), "at most 1", met(healthy.count <= 1)
    faults = (example.window for example in _examples("uestc-bearing/manifest.csv", 20000) if example.label != "N")
    found = share_of(states_of(model, faults), "changed")
    yield "uestc baseline: fault windows `changed`", str(found), "99%", met(found.share >= 0.99)


def _run_to_failure() -> Iterator[Row]:
    """Bearings 2_1 and 2_2 already rise in `check`."""
    states: dict[str, Counter[str]] = defaultdict(Counter)
    for bearing in ("1_1", "1_2", "2_1", "2_2", "3_1", "3_2"):
        learn, check, end = (
            read_windows(
                PUBLIC_DATA / f"femto-run-to-failure/Bearing{bearing}_{part}.npz", ReadOptions(window_seconds=0.1)
            )
            for part in ("learn", "check", "end")
        )
        model = training.train((Example(window, "healthy", bearing) for window in learn), "baseline")
        states["rising" if bearing.startswith("2") else "check"] += states_of(model, check)
        states["end"] += states_of(model, end)
    ended, checked, rising = (share_of(states[part], "changed") for part in ("end", "check", "rising"))
    yield "femto baseline: `end` windows `changed`", str(ended), "all", met(ended.share == 1)
    yield "femto baseline: `check` windows `changed`", str(checked), "at most 3%", met(checked.share <= 0.03)
    yield "femto baseline: the same on Bearing2_1 and 2_2", str(rising), "", ""


def _ceiling_fan() -> Iterator[Row]:
    sittings: dict[tuple[str, str], list[Example]] = defaultdict(list)
    for example in examples_of(read_manifest(PUBLIC_DATA / "ceiling-fan/low-sessions.csv"), ReadOptions()):
        sittings[example.label, example.run].append(example)
    model = training.train(sittings.pop(("healthy", "first")), "baseline")
    for (label, run), examples in sittings.items():
        changed = share_of(states_of(model, (each.window for each in examples)), "changed")
        target = ("all", met(changed.share == 1)) if label == "unbalance" else ("", "")
        yield f"ceiling fan baseline: {label}, sitting `{run}`, `changed`", str(changed), *target


def mains() -> Iterator[Row]:
    """Each 1 s estimate against the peak of a finely padded spectrum of the nine seconds around it."""
    for path in sorted(PUBLIC_DATA.glob("mains-enf-whu/*.wav")):
        windows = list(read_windows(path))
        rate, seconds = windows[0].stream.rate_hz, np.array([window.data[0] for window in windows], np.float64)
        seconds -= seconds.mean()
        errors, reach = [], LONG_WINDOW_SECONDS // 2
        for middle in range(reach, len(seconds) - reach):
            long = seconds[middle - reach : middle + reach + 1].ravel()
            power = np.abs(np.fft.rfft(long * np.hanning(len(long)), 2**15)) ** 2
            peak = int(power.argmax())
            below, at, above = np.log(power[peak - 1 : peak + 2])
            reference = (peak + (below - above) / (2 * (below - 2 * at + above))) * rate / 2**15
            errors.append(
                abs(track_mains(spectrum_of(seconds[[middle]], rate), 50, line_orders(rate, 1, 50)) - reference)
            )
        measured = f"worst {max(errors):.4f} Hz, median {np.median(errors):.4f} Hz, {len(errors)} windows"
        yield f"Mains tracking, {path.name}", measured, "0.005 Hz", met(max(errors) <= 0.005)


def _examples(manifest: str, rate: float) -> Iterator[Example]:
    return examples_of(read_manifest(PUBLIC_DATA / manifest), ReadOptions(rate_hz=rate))


def _held_out_verdicts(table: FeatureTable) -> tuple[int, int, int]:
    """How many windows `spectral` names rightly, names wrongly and calls unknown, with each run held out."""
    score = training.validate(table, "spectral").score
    return score.windows - score.misnamed.count - score.rejected.count, score.misnamed.count, score.rejected.count


def _with_a_class_left_out(table: FeatureTable) -> tuple[Share, Share]:
    """`spectral`'s rejections on the run that was left out, over every pair of a class and a run."""
    data, unseen, known = table.labelled("spectral", classes_of(table.labels)), [], []
    for new_class, run in product(np.unique(data.classes), np.unique(data.runs)):
        seen, test = data.take((data.classes != new_class) & (data.runs != run)), data.take(data.runs == run)
        arrays = spectral.METHOD.fit(seen, table.recipe)
        rejected = spectral.METHOD.classify(arrays, test.features, table.recipe)[1] > 1
        unseen += rejected[test.classes == new_class].tolist()
        known += rejected[test.classes != new_class].tolist()
    return Share(count=sum(unseen), of=len(unseen)), Share(count=sum(known), of=len(known))
