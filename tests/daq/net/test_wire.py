import contextlib
import json

import numpy as np
import pytest
from hypothesis import given, settings
from hypothesis import strategies as st

from humwatch.daq.errors import InputError
from humwatch.daq.net.signals import ChunkMessage, Delivery, WindowMessage
from humwatch.daq.net.wire import decode, frames_of
from humwatch.daq.stream import Channel, Stream, Window

STREAM = Stream("ni", False, 100.01, 100, (Channel("x", "g"), Channel("i", "A", "current")), 1.8e9, 1.0, 60)
WINDOW = Window(STREAM, 7, np.arange(200, dtype=np.float32).reshape(2, 100), (0, 3))
FRAMES = frames_of(WindowMessage.of(WINDOW, Delivery(session="s", sequence=5, live=True, read_at=1.8e9)))
JSON = st.recursive(
    st.none() | st.booleans() | st.integers() | st.floats() | st.text(max_size=5),
    lambda inner: st.lists(inner, max_size=3) | st.dictionaries(st.text(max_size=3), inner, max_size=3),
    max_leaves=4,
)


def places(value, path=()):
    yield path
    if isinstance(value, dict | list):
        for key in value if isinstance(value, dict) else range(len(value)):
            yield from places(value[key], (*path, key))


def test_a_window_arrives_whole_with_its_header():
    message = decode(FRAMES).read(WindowMessage)
    assert (message.window.stream, message.window.index, message.window.clipped) == (STREAM, 7, (0, 3))
    np.testing.assert_array_equal(message.window.data, WINDOW.data)
    header = json.loads(FRAMES[0])
    assert (header["version"], header["fields"]["sequence"], header["fields"]["first_sample"]) == (1, 5, 700)
    assert header["fields"]["time"] == pytest.approx(1.8e9 + 700 / 100.01, abs=1e-6)


@pytest.mark.parametrize(("echo", "fits"), [((1, 0, 100, 100), True), ((2, 0, 64, 9), False), ((0, 50, 101, 9), False)])
def test_echoes_travel_with_their_window_if_they_lie_in_it(echo, fits):
    envelope = decode(FRAMES)
    envelope.fields["echoes"] = [echo]
    with contextlib.nullcontext() if fits else pytest.raises(InputError, match="repeated samples"):
        message = envelope.read(WindowMessage)
        sent_on = WindowMessage.of(message.window, Delivery(session="s", sequence=6, live=True, read_at=1.8e9))
        assert decode(frames_of(sent_on)).read(WindowMessage).window.echoes == (echo,)


def test_a_future_version_is_named():
    with pytest.raises(InputError, match="wire format 2, and this release speaks 1"):
        decode([b'{"version": 2, "all": "else is new"}'])


@pytest.mark.parametrize("frames", [FRAMES[:1], [FRAMES[0], FRAMES[1][:-4]], [*FRAMES, b""], [b"[" * 100_000], [b""]])
def test_malformed_frames_are_refused(frames):
    with pytest.raises(InputError):
        decode(frames)


@settings(max_examples=400)
@given(st.sampled_from(list(places(json.loads(FRAMES[0])))[1:]), JSON)
def test_any_changed_header_gives_a_consistent_window_or_a_refusal(path, value):
    header = holder = json.loads(FRAMES[0])
    for key in path[:-1]:
        holder = holder[key]
    holder[path[-1]] = value
    with contextlib.suppress(InputError):
        message = decode([json.dumps(header).encode(), FRAMES[1]])
        window = message.read(WindowMessage).window
        assert window.data.shape[0] == len(window.stream.channels)
        assert window.lost_samples or window.data.shape[1] == window.stream.window_samples
        assert abs(window.time) < 1e11
        assert message.read(ChunkMessage).chunk.stream == window.stream
