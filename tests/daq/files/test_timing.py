import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st

from humwatch.daq.files.timing import Timeline
from humwatch.daq.files.tracks import rate_from_interval


def measured(times, block=10**9):
    timeline = Timeline()
    for start in range(0, len(times), block):
        timeline.add(times[start : start + block])
    timeline.finish()
    return timeline


@given(
    rate=st.sampled_from([100, 1024, 6000, 6000.6, 51_200]),
    holes=st.dictionaries(st.integers(1, 29), st.integers(1, 5000), max_size=4),
    jitter=st.sampled_from([0, 0.02, 0.1]),
    block=st.integers(300, 4000),
)
def test_holes_and_rate_are_found_through_jitter(rate, holes, jitter, block):
    steps = np.ones(3000, int)
    for place, length in holes.items():
        steps[place * 100] += length
    counters = steps.cumsum() - 1
    timeline = measured((counters + np.random.default_rng(0).uniform(-jitter, jitter, 3000)) / rate, block)
    assert timeline.rate(1.0) == pytest.approx(rate, rel=5e-4 if jitter else 1e-7)
    assert timeline.jitter * rate == pytest.approx(jitter / 3**0.5, rel=0.1, abs=1e-3)
    spans = np.array(timeline.spans())
    assert np.diff(spans).ravel().tolist() == np.diff([0, *sorted(100 * place for place in holes), 3000]).tolist()
    np.testing.assert_allclose(
        spans[1:, 0] - spans[:-1, 1], [holes[place] for place in sorted(holes)], atol=bool(jitter)
    )


@pytest.mark.parametrize(("rate", "decimals"), [(6000, 3), (6000, 4), (700, 3), (12_000, 4), (25_600, 6), (980, 3)])
def test_rounded_times_make_no_holes(rate, decimals):
    timeline = measured((np.arange(20_000) / rate).round(decimals))
    assert (timeline.rate(1.0), timeline.spans()) == (rate, [(0, 20_000)])


def test_a_hole_shows_through_rounded_times():
    times = np.delete(np.arange(20_000) / 6000, slice(9000, 9600)).round(3)
    (_, end), (first, _) = measured(times).spans()
    assert (end, first) == (9000, pytest.approx(9600, abs=6))


def test_a_late_stamp_that_is_made_up_for_is_no_hole():
    times = np.arange(1000.0)
    times[500] += 0.9
    assert measured(times).spans() == [(0, 1000)]


def test_stamps_that_come_in_bursts_make_no_holes():
    arrivals = np.ceil(np.arange(1, 20_001) / 32) * 0.032 + np.arange(20_000) % 32 * 1e-6
    timeline = measured(arrivals)
    assert (timeline.is_even, timeline.spans()) == (True, [(0, 20_000)])
    assert timeline.rate(1.0) == 1000


def test_whole_seconds_are_too_coarse_for_a_short_file():
    assert measured(np.arange(3000) // 1000).rate(1.0) is None


@pytest.mark.parametrize(("printed", "rate"), [(0.000977, 1024), (0.000167, 6000), (0.0003, 3333.33333333), (0, None)])
def test_a_rounded_interval_gives_the_rate_it_stands_for(printed, rate):
    assert rate_from_interval(printed, 5e-7) == rate


@pytest.mark.parametrize("block", [10**9, 100_000])
@pytest.mark.parametrize(("rate", "seconds", "digits"), [(50_000, 12, 6), (9800, 12, 6), (1024, 120, 5), (5000, 40, 5)])
def test_times_with_few_significant_digits_show_only_true_holes(rate, seconds, digits, block):
    exact = np.arange(1, rate * seconds) / rate
    last_digit = 10 ** (np.floor(np.log10(exact)) + 1 - digits)
    times = (exact / last_digit).round() * last_digit
    assert (measured(times, block).rate(1.0), measured(times, block).spans()) == (rate, [(0, len(times))])
    (_, end), (first, _) = measured(np.delete(times, slice(-900, -400)), block).spans()
    assert (end, first - end) == (len(times) - 900, pytest.approx(500, abs=12))


def test_times_in_32_bits_make_no_holes():
    times = np.float32(126 + np.arange(400_000) / 100_000)
    assert measured(times).spans() == [(0, 400_000)]
