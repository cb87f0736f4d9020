"""A thread that runs methods. A slow method has a lane of its own, and so never holds up a fast one."""

import logging
import threading
import time
from collections import deque
from collections.abc import Callable, Hashable, Iterable, Iterator
from contextlib import contextmanager
from dataclasses import dataclass
from itertools import islice
from typing import TYPE_CHECKING

from humwatch.pipeline.diagnosis.verdict import Reason, Verdict, cannot_assess

if TYPE_CHECKING:
    from humwatch.pipeline.diagnosis.loaded import Question

Answers = Callable[[list["Question"]], Iterable[Verdict]]

log = logging.getLogger(__name__)

# The quick methods take a millisecond or so each. On threads of their own they would mostly queue for the interpreter.
QUICK_LANE = "quick"
# The most windows that the gate and three quick methods take at once. More would add to the memory and the latency.
QUICK_BATCH = 16
QUICK_TASKS = 3 * QUICK_BATCH
SKIPPED = cannot_assess(Reason.SKIPPED, "The worker was behind and skipped this window.")


@dataclass(frozen=True)
class Task:
    question: "Question"
    done: Callable[[Verdict], None]
    # Once this moment has passed, a newer window takes the task's place. Infinite for a source that can wait.
    skip_after: float


class Lane:
    """Takes its queues, one for each asset and method, in turn. So a flooding asset cannot starve the others."""

    def __init__(self, name: str, answers: Answers, most_at_once: int = 1) -> None:
        self._answers, self._most_at_once = answers, most_at_once
        self.busy_since: float | None = None
        self._queues: dict[Hashable, deque[Task]] = {}
        self._changed = threading.Condition()
        self._closed = False
        self._thread = threading.Thread(target=self._run, name=name, daemon=True)
        self._thread.start()

    def submit(self, queue: Hashable, task: Task) -> None:
        with self._changed:
            self._queues.setdefault(queue, deque()).append(task)
            self._changed.notify_all()

    @contextmanager
    def gathering(self, wait_until: float) -> Iterator[None]:
        """Takes the tasks that are submitted inside as one batch. Then waits for their verdicts, if there is time."""
        with self._changed:
            yield
            self._changed.wait_for(lambda: not (self._queues or self.busy_since), wait_until - time.monotonic())

    def close(self) -> None:
        with self._changed:
            self._closed = True
            self._changed.notify_all()
        self._thread.join(2)

    def _run(self) -> None:
        while self._serve_one_batch():
            pass

    def _serve_one_batch(self) -> bool:
        with self._changed:
            self.busy_since = None
            self._changed.notify_all()
            self._changed.wait_for(lambda: self._queues or self._closed)
            if self._closed:
                return False
            skipped, tasks = self._take()
            self.busy_since = time.monotonic()
        for task in skipped:
            task.done(SKIPPED)
        verdicts = _verdicts(self._answers, [task.question for task in tasks])
        for task, verdict in zip(tasks, verdicts, strict=True):
            task.done(verdict)
        return True

    def _take(self) -> tuple[list[Task], list[Task]]:
        """Those that newer windows replace; and the tasks whose turn it is."""
        skipped: list[Task] = []
        tasks: list[Task] = []
        served: set[Hashable] = set()
        now, turns = time.monotonic(), deque(islice(self._queues, self._most_at_once))
        while turns and len(tasks) < self._most_at_once:
            waiting = self._queues[queue := turns.popleft()]
            behind = now > waiting[0].skip_after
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


def _verdicts(answers: Answers, questions: "list[Question]") -> list[Verdict]:
    """One window that breaks a method must not end the watch, spoil another's verdict, or come back after a restart."""
    verdicts = []
    try:
        for verdict in answers(questions):
            verdicts.append(verdict)
    except Exception as error:
        if len(questions) > 1:
            return verdicts + [_verdicts(answers, [its])[0] for its in questions[len(verdicts) :]]
        log.exception("A method failed on a window.")
        return [cannot_assess(Reason.ERROR, f"The method failed: {error}")]
    return verdicts
