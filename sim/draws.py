"""Independent random streams, so that a draw for one purpose never shifts those for another."""

from zlib import crc32

import numpy as np


def random_stream(purpose: str, *seeds: int) -> np.random.Generator:
    return np.random.default_rng([crc32(purpose.encode()), *seeds])
