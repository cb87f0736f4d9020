"""What `baseline` prints."""

from collections.abc import Iterator

from humwatch.pipeline.diagnosis.learning.baseline_review import BaselineReview, Coverage, Version, time_text


def approval_lines(version: Version) -> Iterator[str]:
    yield f"Version {version.version} is approved and in use: {version.windows:,} windows."
    yield from _remarks(version)


def review_lines(review: BaselineReview) -> Iterator[str]:
    simulated = " (SIMULATED)" * review.simulated
    if review.active_version is not None:
        yield f"Version {review.active_version} is approved and in use{simulated}."
    else:
        yield f"Learning{simulated}: {review.windows:,} windows kept."
        if review.start_time is not None and review.end_time is not None:
            yield from _seen(review.start_time, review.end_time, review.coverage)
        yield from (f"Approval will leave out {each.text}" for each in review.left_out)
        yield from review.advice
        yield review.why_not or "It can be approved with `humwatch baseline approve`."
    if new := review.candidates:
        yield f"Candidates for `humwatch baseline extend`: {new.windows:,} windows, {new.changed:,} of them changed."
        yield from _seen(new.start_time, new.end_time, new.coverage)
    for each in review.versions:
        span = f"{each.windows:,} windows from {time_text(each.start_time)} to {time_text(each.end_time)}"
        yield f"Version {each.version}: {span}, approved {time_text(each.approved_time)}. {each.note}".strip()
        yield from _remarks(each)


def _remarks(version: Version) -> Iterator[str]:
    if version.revision:
        yield f"  {version.revision}."
    if version.missing:
        yield f"  Approved by force. {' '.join(version.missing)}"
    yield from (f"  Left out {each.text}" for each in version.left_out)


def _seen(start: float, end: float, coverage: dict[str, Coverage | None]) -> Iterator[str]:
    yield f"  From {time_text(start)} to {time_text(end)}"
    for name, its in coverage.items():
        yield f"  {name.capitalize()}: {its.text if its else 'no channel'}"
