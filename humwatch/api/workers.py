"""Where the library's long work runs."""

from collections.abc import Iterator
from contextlib import closing, contextmanager

from threadpoolctl import threadpool_limits

from humwatch.pipeline.batch.executor.base import Executor
from humwatch.pipeline.batch.executor.choice import start_executor


@contextmanager
def workers(scheduler: str | None, *, mostly_python: bool) -> Iterator[Executor]:
    """BLAS keeps to one thread meanwhile, as on the command line: more are slower here, and round differently."""
    with threadpool_limits(1, "blas"), closing(start_executor(scheduler, mostly_python=mostly_python)) as executor:
        yield executor
