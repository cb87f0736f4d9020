"""The steps of a campaign, as generators that advance once for each piece of signal."""

from collections.abc import Callable, Generator
from itertools import count, takewhile

from humwatch.daq.errors import DeviceError
from humwatch.daq.rig.rig import Rig
from humwatch.pipeline.lab.bench.capture import Capture
from humwatch.pipeline.lab.bench.checks import healthy_label, reference_label
from humwatch.pipeline.lab.bench.entries import LevelSet, Mounted
from humwatch.pipeline.lab.bench.journal import Step
from humwatch.pipeline.lab.bench.records import Records
from humwatch.pipeline.lab.bench.rig_signal import BROKEN_SENSOR, NO_HUM, RigSignal
from humwatch.pipeline.lab.bench.settings import BenchSettings, Condition, FactorName, Level
from humwatch.pipeline.lab.bench.status import (
    Activity,
    Prompt,
    PromptKind,
)

Work = Generator[None, None, None]
REMOUNT = "Prove the transformer dead. Take the sensor off, and mount it again in the same place. Then stand clear."


class Procedure:
    """Whoever drives a generator closes it as soon as the rig is disabled."""

    def __init__(self, bench: BenchSettings, records: Records, rig: Rig, signal: RigSignal) -> None:
        self.activity = Activity.WAITING
        self.prompt: Prompt | None = None
        self.step: Step | None = None
        self.condition: Condition | None = None
        # While the rig is disabled anybody may change the level, so it is asked for after each enabling.
        self.level: Level | None = None
        self.capture: Capture | None = None
        self._bench, self._records, self._rig, self._signal = bench, records, rig, signal
        self._conditions = {condition.label: condition for condition in bench.conditions}
        self._healthy, self._prompt_ids = healthy_label(bench), count(1)

    def clear(self) -> None:
        self.activity = Activity.WAITING
        self.prompt = self.step = self.condition = self.level = self.capture = None

    def collect(self) -> Work:
        records = self._records
        while pending := records.pending():
            self.step, self.capture = (step := pending[0]), None
            if step.round > records.mounted.round or self.must_move(step.level):
                yield from self.remount(max(step.round, records.mounted.round), step.level)
            if self._lacks_reference(pending):
                self.step = step = Step(step.round, str(self._healthy), records.plan.reference_level(step.level))
            yield from self.set_level(step.level)
            yield from self.make_ready()
            run = records.start_run(step)
            capture = Capture(records.folder / run.path, self._bench.windows, run.number)
            try:
                yield from self.record(step.condition, capture)
            except BaseException as error:
                self._rig.disable(str(error) or None)
                records.add(capture.ended(self._rig.trouble or "Stopped."))
                raise
            records.add(capture.ended())
            yield from self.await_release()
        yield from self.end()

    def _lacks_reference(self, pending: list[Step]) -> bool:
        """A run that is redone may fall on a mounting that has no healthy run, and is not due one."""
        plan, mounted = self._records.plan, self._records.mounted
        if (label := reference_label(self._bench, plan)) is None or self._records.references_on(
            mounted.mounting, label
        ):
            return False
        here = takewhile(lambda step: step.round <= mounted.round and not self.must_move(step.level), pending)
        return not any(step.condition == label and step.level == plan.reference_level(step.level) for step in here)

    def must_move(self, level: str | None) -> bool:
        return self._records.plan.factor is FactorName.POSITION and level != self._records.mounted.position

    def end(self) -> Work:
        yield from self.switch_off()
        self._rig.disable()

    def remount(self, round_number: int, level: str | None) -> Work:
        mounting, position = self._records.mounted.mounting, None
        if self._records.plan.factor is FactorName.POSITION:
            position = level
            yield from self._ask_for_level(str(level), "take the sensor off and mount it at position")
        elif mounting:
            yield from self.switch_off()
            yield from self._ask(PromptKind.REMOUNT, REMOUNT)
        self._records.add(Mounted(mounting=mounting + 1, round=round_number, position=position))

    def set_level(self, level: str | None) -> Work:
        factor = self._records.plan.factor
        if factor and level and factor is not FactorName.POSITION and self.level != self._bench.levels[level]:
            yield from self._ask_for_level(level, f"set the {factor} to")
            self._records.add(LevelSet(factor=factor, level=level))

    def _ask_for_level(self, level: str, what: str) -> Work:
        yield from self.switch_off()
        self.level = self._bench.levels[level]
        sentences = f"Prove the transformer dead, then {what} {level}.", self.level.instruction, "Then stand clear."
        yield from self._ask(PromptKind.LEVEL, " ".join(filter(None, sentences)))

    def make_ready(self) -> Work:
        yield from self._until(Activity.COOLING, lambda: not self._rig.seconds_to_cool and not self._rig.busy)
        yield from self._until(Activity.WAITING, self._sensors_have_spoken)
        if self._bench.relays is None:
            yield from self.switch_off()
        elif self._bench.relays.supply is None and not self._rig.energised:
            yield from self._ask(PromptKind.SWITCH_ON, "Switch the supply on.", lambda: self._rig.energised is True)

    def record(self, label: str, capture: Capture, *, hidden: bool = False) -> Work:
        """Call after `make_ready`, and follow with `await_release`. A hidden condition always gets the cool-down."""
        rig, relays = self._rig, self._bench.relays
        self.condition, self.capture = self._conditions[label], capture
        rig.start(relays.taps.get(label) if relays else None, hot=hidden or label != self._healthy)
        if relays is None:
            what = f"Prove the transformer dead, then set condition {label}. {self.condition.instruction}"
            yield from self._ask(PromptKind.SET, what.strip())
            yield from self._switch_on_by_hand()
        yield from self._settle()
        self.activity = Activity.RECORDING
        try:
            while not capture.complete:
                yield
                assert self._signal.piece is not None
                capture.write(self._signal.piece)
                for gated in self._signal.fresh:
                    capture.count(gated)
                self._check_signal()
            rig.finish()
        except BaseException as error:
            # Closing the file can be slow, and the relays must not wait for it.
            rig.disable(str(error) or None)
            raise
        finally:
            capture.close()

    def await_release(self) -> Work:
        if self._bench.relays is None:
            yield from self.switch_off()
        yield from self._until(Activity.SWITCHING, lambda: not self._rig.busy)
        self.condition = self.capture = None

    def switch_off(self) -> Work:
        by_hand = self._bench.relays is None or self._bench.relays.supply is None
        if by_hand and self._rig.energised is not False:
            yield from self._ask(
                PromptKind.SWITCH_OFF, "Switch the supply off now.", lambda: self._rig.energised is False
            )

    def _switch_on_by_hand(self) -> Work:
        """A failed sensor would hide that it is on, so the limit on time counts from the prompt."""
        rig, most = self._rig, self._bench.limits.max_energised_seconds
        due = rig.clock() + most
        yield from self._ask(
            PromptKind.SWITCH_ON, "Stand clear, and switch the supply on.", lambda: rig.energised or rig.clock() > due
        )
        if not rig.energised:
            rig.cool_for(self._bench.limits.cool_down_seconds)
            raise DeviceError(f"The signal has not shown it switched on within {most:g} s. Check the sensors.")

    def _sensors_have_spoken(self) -> bool:
        if self._signal.latest and (complaint := self._signal.latest.complaint(BROKEN_SENSOR)):
            raise DeviceError(complaint)
        return self._signal.latest is not None and self._rig.energised is not None

    def _settle(self) -> Work:
        """Ends at a window's edge."""
        self.activity = Activity.SETTLING
        while True:
            yield
            if self._signal.fresh:
                last = self._signal.fresh[-1]
                since_it_began = self._rig.seconds_energised - last.window.stream.window_seconds
                if since_it_began >= self._bench.limits.inrush_seconds:
                    self._check_signal()
                if (
                    since_it_began >= 0
                    and self._rig.seconds_energised >= self._bench.settle_seconds
                    and not last.reason
                ):
                    return

    def _check_signal(self) -> None:
        for gated in self._signal.fresh:
            if complaint := gated.complaint(BROKEN_SENSOR | NO_HUM):
                raise DeviceError(f"The signal was lost. {complaint}")

    def _ask(self, kind: PromptKind, text: str, shown_by_signal: Callable[[], bool] = bool) -> Work:
        self.prompt = Prompt(id=next(self._prompt_ids), kind=kind, text=text)
        yield from self._until(Activity.WAITING, lambda: self.prompt is None or shown_by_signal())
        self.prompt = None

    def _until(self, activity: Activity, done: Callable[[], bool]) -> Work:
        while not done():
            self.activity = activity
            yield
