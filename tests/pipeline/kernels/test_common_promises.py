"""What holds for every function that takes a signal."""

import re
from concurrent.futures import ThreadPoolExecutor
from functools import partial

import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st

from humwatch.daq.errors import InputError
from humwatch.pipeline.kernels import entropy
from humwatch.pipeline.kernels.emd import ceemdan, eemd, emd, iceemdan
from humwatch.pipeline.kernels.vmd import vmd

DECOMPOSITIONS = {
    "vmd": partial(vmd, rate=1000),
    "emd": emd,
    "eemd": partial(eemd, trials=6),
    "ceemdan": partial(ceemdan, trials=6),
    "iceemdan": partial(iceemdan, trials=6),
}
ENTROPIES = {name: getattr(entropy, f"multiscale_{name}_entropy") for name in ("dispersion", "permutation", "sample")}
decompositions = pytest.mark.parametrize("function", DECOMPOSITIONS.values(), ids=DECOMPOSITIONS)
every_function = pytest.mark.parametrize(
    "function", (DECOMPOSITIONS | ENTROPIES).values(), ids=DECOMPOSITIONS | ENTROPIES
)

N = np.arange(1201)
SINE = np.sin(2 * np.pi * N / 50)
AWKWARD = {
    "zeros": 0.0 * N,
    "flat": 0.0 * N + 0.1,
    "clipped": np.clip(3 * SINE, -1, 1),
    "square": np.sign(SINE + 0.01),
    "three levels": np.round(SINE + np.sin(N / 3) / 3),
    "alternating": (-1.0) ** N,
    "spike": 1.0 * (N == 600),
    "step": 1.0 * (N > 600),
    "burst in silence": np.sin(2.0 * N) * (N < 40),
    "large offset": 1e9 + SINE,
    "last bit": 1 + np.spacing(1.0) * (N % 3),
    "denormal": 5e-324 * (N % 3),
    "huge": 1e280 * SINE,
}


def counts(seed=0):
    """Whole numbers, as from an ADC."""
    noise = np.random.default_rng(seed).normal(0, 4, len(N))
    return np.round(60 * SINE + 25 * np.sin(0.9 * N) + noise)


def numbers(result):
    """An entropy as it is, and a decomposition's parts with the residual last."""
    if isinstance(result, np.ndarray):
        return result
    parts = result.modes if hasattr(result, "modes") else result.imfs
    return np.concatenate([parts, result.residual[..., None, :]], axis=-2)


def assert_rebuilds(result, x):
    assert np.abs(numbers(result).sum(0) - x).max() <= 1e-10 * np.abs(x).max()


@decompositions
@given(length=st.integers(8, 700), seed=st.integers(0, 99), levels=st.sampled_from([1, 5, 1e6]))
def test_the_parts_rebuild_the_input(function, length, seed, levels):
    x = np.round(levels * np.cumsum(np.random.default_rng(seed).standard_normal(length))) + 0.3
    assert_rebuilds(function(x), x)


@every_function
@pytest.mark.parametrize("x", AWKWARD.values(), ids=AWKWARD)
def test_awkward_signals_give_finite_results(function, x):
    result = function(x)
    assert np.isfinite(numbers(result)).all()
    if not isinstance(result, np.ndarray):
        assert_rebuilds(result, x)


@every_function
@pytest.mark.parametrize("scale", [1e-200, 1e-9, 0.01, 1e9, 1e200])
def test_the_unit_does_not_matter(function, scale):
    expected, unit = numbers(function(counts())), 1 if function in ENTROPIES.values() else scale
    assert np.abs(numbers(function(counts() * scale)) / unit - expected).max() < 1e-9


@every_function
def test_type_and_layout_do_not_matter_and_the_input_is_left_alone(function):
    x = counts()
    expected = numbers(function(x))
    assert np.array_equal(x, counts())
    assert x.flags.writeable
    unaligned = np.frombuffer(b"\0" + x.tobytes(), offset=1)
    types = [x.astype(kind) for kind in (np.int8, np.int64, np.float32, ">f8", object)]
    for same in (*types, x.tolist(), x.repeat(2)[::2], x[::-1].copy()[::-1], unaligned):
        assert np.array_equal(numbers(function(same)), expected)


@every_function
def test_a_series_gives_the_same_anywhere_in_a_batch(function):
    batch = np.asfortranarray([[counts(3 * i + j) for j in range(3)] for i in range(2)])
    together = numbers(function(batch))
    for index in np.ndindex(2, 3):
        alone = numbers(function(batch[index]))
        assert np.array_equal(together[index][: len(alone) - 1], alone[:-1])
        assert np.array_equal(together[index][-1], alone[-1])


def test_calls_from_many_threads_do_not_disturb_each_other():
    jobs = [(function, counts(seed)) for seed in range(8) for function in (DECOMPOSITIONS | ENTROPIES).values()]
    with ThreadPoolExecutor(6) as pool:
        results = list(pool.map(lambda job: numbers(job[0](job[1])), jobs))
    for (function, x), result in zip(jobs, results, strict=True):
        assert np.array_equal(result, numbers(function(x)))


@every_function
@pytest.mark.parametrize("bad", [np.nan, np.inf, -np.inf, 1e305])
def test_a_bad_sample_is_refused_with_its_index(function, bad):
    x = np.stack([counts(), counts()])
    x[1, 77] = x[1, 900] = bad
    with pytest.raises(InputError, match=r"x\[1, 77\] is"):
        function(x)
    with pytest.raises(InputError, match=r"x\[77\] is"):
        function(x[1])


@every_function
def test_a_short_series_is_told_the_length_that_works(function):
    with pytest.raises(InputError, match="but x has 3") as refusal:
        function([1, 2, 1])
    needed = int(re.search(r"at least (\d+) samples", str(refusal.value))[1])
    assert np.isfinite(numbers(function(counts()[:needed]))).all()
    with pytest.raises(InputError, match="at least"):
        function(counts()[: needed - 1])


@every_function
@pytest.mark.parametrize(
    ("x", "message"),
    [
        (counts()[:, None], "time must be the last axis"),
        (counts() * 1j, "real numbers"),
        (["1.0"] * 100, "real numbers"),
        ([[1, 2], [3]], "rectangular"),
        (3.0, "single value"),
        (np.empty((0, 100)), "no series"),
        (np.ma.masked_less(counts(), 0), "masked"),
    ],
)
def test_what_is_not_a_signal_is_refused(function, x, message):
    with pytest.raises(InputError, match=message):
        function(x)
