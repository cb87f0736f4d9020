"""A thread that runs methods. A slow method has a lane of its own, and so never holds up a fast one."""

import logging
import threading
import time
from collections import deque
from collections.abc import Callable, Hashable
from dataclasses import dataclass
from itertools import islice
from typing import TYPE_CHECKING

from humwatch.pipeline.diagnosis.verdict import Reason, Verdict, cannot_assess

if TYPE_CHECKING:
    from humwatch.daq.stream import Window
    from humwatch.pipeline.diagnosis.loaded import JudgeAll
    from humwatch.pipeline.diagnosis.quality.gate import Quality

log = logging.getLogger(__name__)

# The quick methods take a millisecond or so each. On threads of their own they would mostly queue for the interpreter.
QUICK_LANE = "quick"
# The most windows that the gate or a quick method takes at once. More would add to the memory and the latency.
QUICK_BATCH = 16
SKIPPED = cannot_assess(Reason.SKIPPED, "The worker was behind and skipped this window.")


@dataclass(frozen=True)
class Task:
    judge_all: "JudgeAll"
    window: "Window"
    quality: "Quality"
    done: Callable[[Verdict], None]
    # Once this moment has passed, a newer window takes the task's place. Infinite for a source that can wait.
    skip_after: float


class Lane:
    """Takes its queues, one for each asset and method, in turn. So a flooding asset cannot starve the others."""

    def __init__(self, name: str, most_at_once: int = 1) -> None:
        self._most_at_once = most_at_once
        self.busy_since: float | None = None
        self._queues: dict[Hashable, deque[Task]] = {}
        self._changed = threading.Condition()
        self._closed = False
        self._thread = threading.Thread(target=self._run, name=name, daemon=True)
        self._thread.start()

    def submit(self, queue: Hashable, task: Task) -> None:
        with self._changed:
            self._queues.setdefault(queue, deque()).append(task)
            self._changed.notify()

    def close(self) -> None:
        with self._changed:
            self._closed = True
            self._changed.notify()
        self._thread.join(2)

    def _run(self) -> None:
        while self._serve_one_batch():
            pass

    def _serve_one_batch(self) -> bool:
        with self._changed:
            self._changed.wait_for(lambda: self._queues or self._closed)
            if self._closed:
                return False
            skipped, tasks = self._take()
        for task in skipped:
            task.done(SKIPPED)
        self.busy_since = time.monotonic()
        verdicts = _verdicts(tasks)
        self.busy_since = None
        for task, verdict in zip(tasks, verdicts, strict=True):
            task.done(verdict)
        return True

    def _take(self) -> tuple[list[Task], list[Task]]:
        """Those that newer windows replace; and the task whose turn it is, with others that have the same judge."""
        skipped: list[Task] = []
        tasks: list[Task] = []
        served: set[Hashable] = set()
        # Where each asset has its own models, looking through every queue would cost more than the judging.
        now, turns = time.monotonic(), deque(islice(self._queues, 3 * self._most_at_once))
        while turns and len(tasks) < self._most_at_once:
            waiting = self._queues[queue := turns.popleft()]
            behind = now > waiting[0].skip_after
            if tasks and waiting[-1 if behind else 0].judge_all != tasks[0].judge_all:
                continue
            # A skip must not be told before an earlier window's verdict.
            if behind and len(waiting) > 1 and queue in served:
                continue
            while behind and len(waiting) > 1:
                skipped.append(waiting.popleft())
            tasks.append(self._queues.pop(queue).popleft())
            served.add(queue)
            if waiting:
                self._queues[queue] = waiting
                turns.append(queue)
        return skipped, tasks


def _verdicts(tasks: list[Task]) -> list[Verdict]:
    try:
        return tasks[0].judge_all([task.window for task in tasks], [task.quality for task in tasks])
    except Exception as error:
        # One window that breaks a method must not end the watch, spoil another's verdict, or come back after a restart.
        if len(tasks) > 1:
            return [verdict for task in tasks for verdict in _verdicts([task])]
        log.exception("A method failed on a window.")
        return [cannot_assess(Reason.ERROR, f"The method failed: {error}")]
