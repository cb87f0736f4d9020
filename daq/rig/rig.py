"""The only way to a relay: enabling, the order of switching, and the limits. It is no interlock."""

import logging
import threading
import time
from collections.abc import Callable, Iterator
from contextlib import contextmanager, suppress
from pathlib import Path
from typing import Self

from humwatch.daq.errors import DeviceError, InputError
from humwatch.daq.rig.settings import Limits, RelaySettings
from humwatch.daq.rig.switches import Switches
from humwatch.daq.rig.warning import BY_HAND

log = logging.getLogger(__name__)

KEEP_SECONDS = 0.2
SIGNAL_LOST_SECONDS = 2.0
BOARD_IS_BACK = "The relay board failed for a while. It is back, with every relay open."


class Rig:
    """One energisation at a time, from `start` to `finish`. With no `relays` a person switches, and it keeps time.

    A thread of its own goes on checking when the caller stalls. Whatever goes wrong opens every relay, disables,
    and is told in `trouble`. `dies_within` is how long the signal may take to show that the supply is off.
    `folder` is where the watchdog leaves word for the next controller if it cannot open the relays.
    """

    def __init__(
        self,
        limits: Limits,
        relays: RelaySettings | None,
        *,
        dies_within: float = 3.0,
        clock: Callable[[], float] = time.monotonic,
        watched: bool = True,
        folder: Path | None = None,
    ) -> None:
        self.limits, self.relays, self.clock = limits, relays, clock
        self.enabled = False
        self.trouble: str | None = None
        self.amperes: float | None = None
        # Whether the signal shows the transformer energised. None until it has shown either.
        self.energised: bool | None = None
        # From `start` until the condition is no longer energised.
        self.busy = False
        self._switches = Switches(relays, watched=watched, folder=folder) if relays else None
        self._supply, self._dies_within = relays.supply if relays else None, dies_within
        self._hot = False
        # What `trouble` said before the board failed as well. The first cause is never overwritten.
        self._cause = ""
        self._sensed_at = self._cool_at = self._rested_at = -float("inf")
        self._live_since: float | None = None
        self._finished_at: float | None = None
        self._lock, self._leaving = threading.RLock(), threading.Event()
        self._keeper = threading.Thread(target=self._keep, name="rig keeper", daemon=True)

    def __enter__(self) -> Self:
        if self._switches is not None and self._switches.connect():
            self.trouble = "The watchdog could not open the relays after the last program ended. They are open now."
        self._rest()
        self._keeper.start()
        return self

    def __exit__(self, *_: object) -> None:
        self._leaving.set()
        try:
            self.disable()
            self._keeper.join()
        finally:
            if self._switches is not None:
                self._switches.disconnect()

    @property
    def closed(self) -> list[int]:
        return sorted(self._switches.closed) if self._switches else []

    @property
    def unsure(self) -> bool:
        """The relays should be open, and the board has not said that they are."""
        return self._switches is not None and self._switches.unsure

    @property
    def has_signal(self) -> bool:
        return self.clock() - self._sensed_at <= SIGNAL_LOST_SECONDS

    @property
    def needs_switching_off(self) -> bool:
        """The rig may be heating, and only a person can end that."""
        if self.unsure or (self.trouble or "").startswith(BY_HAND):
            return True
        if self.relays is None:
            return bool(self.energised and ((self.busy and not self.enabled) or self.seconds_to_cool))
        if self.busy or not self.has_signal or self.clock() - self._rested_at <= self._dies_within:
            return False
        return bool(self.energised if self._supply is not None else self.trouble and self._over_current())

    @property
    def seconds_energised(self) -> float:
        since = self._live_since
        return 0.0 if since is None else self.clock() - since

    @property
    def seconds_to_cool(self) -> float:
        return max(self._cool_at - self.clock(), 0.0)

    def cool_for(self, seconds: float) -> None:
        """For heat that an earlier program left behind."""
        self._cool_at = max(self._cool_at, self.clock() + seconds)

    def enable(self) -> None:
        with self._lock:
            if self.enabled:
                raise InputError("The rig is enabled already.")
            if not self.has_signal:
                raise InputError("There is no signal, so the rig cannot be enabled.")
            if self._switches is not None:
                self._switches.open_all()
                self._switches.start_watchdog()
            self.enabled, self.trouble, self._sensed_at = True, None, self.clock()

    def disable(self, trouble: str | None = None) -> None:
        with self._lock:
            if self.enabled and trouble:
                self.trouble = f"{BY_HAND} {trouble}" if self.busy and self.relays is None else trouble
            self.enabled = False
            if self._switches is None:
                # Only the signal can tell when the person has switched off.
                self.finish()
                return
            if not (was_unsure := self.unsure):
                self._cause = (self.trouble or "").replace(BOARD_IS_BACK, "")
            try:
                self._switches.open_all()
            except DeviceError as error:
                self._tell(BY_HAND, self._cause.removeprefix(BY_HAND), f"The relays could not be opened. {error}")
                log.error("%s", self.trouble)
            else:
                if was_unsure:
                    self._tell(self._cause, BOARD_IS_BACK)
            self._rest()

    def start(self, tap: int | None, *, hot: bool) -> None:
        """Applies a condition. One with a tap, or that is `hot`, is followed by the cool-down."""
        with self._lock, self._disabling_on_error():
            self._check()
            if not self.enabled:
                raise InputError(self.trouble or "The rig is not enabled.")
            if self.busy:
                raise InputError("The last condition is still applied.")
            if self.seconds_to_cool:
                raise InputError("The transformer is still cooling down.")
            if self._supply is not None and self.energised is not False:
                raise InputError("The transformer is energised while its supply relay is open. Check the wiring.")
            self.busy, self._hot = True, hot or tap is not None
            if self._switches is not None:
                self._live_since = self.clock()
                for relay in (tap, self._supply):
                    if relay is not None:
                        self._switches.close(relay)
                self._live_since = self.clock()

    def finish(self) -> None:
        """Opens the supply. The tap follows once the signal shows that the current has stopped."""
        with self._lock, self._disabling_on_error():
            if self.busy and self._finished_at is None:
                self._finished_at = self.clock()
                if self._switches is not None and self._supply is not None:
                    self._switches.open(self._supply)
                    # Only what is heard from now on can show that the supply has opened.
                    self.energised = None
                self._release()

    def sense(self, amperes: float | None, energised: bool | None) -> None:
        """Call for every chunk. `amperes` is its RMS current, if a channel measures that."""
        # Outside the lock, so that a slow board does not pass for a lost signal.
        self._sensed_at = self.clock()
        with self._lock, suppress(DeviceError), self._disabling_on_error():
            self.amperes, self.energised = amperes, energised
            if self.busy and energised and self._live_since is None:
                self._live_since = self.clock()
            self._release()
            self._check()

    def _tell(self, *sentences: str) -> None:
        self.trouble = " ".join(filter(None, map(str.strip, sentences)))

    def _release(self) -> None:
        switched_live = self._switches is not None and self._supply is None
        if self._finished_at is not None and (self.energised is False or switched_live):
            for relay in self.closed:
                assert self._switches is not None
                self._switches.open(relay)
            self._rest()

    def _rest(self) -> None:
        if self.busy and self._hot and self._live_since is not None:
            self.cool_for(self.limits.cool_down_seconds)
        self.busy, self._live_since, self._finished_at, self._rested_at = False, None, None, self.clock()

    def _over_current(self) -> bool:
        most = self.limits.most_amperes
        return most is not None and self.amperes is not None and not self.amperes <= most

    def _check(self) -> None:
        if self.enabled and (trouble := self._broken_limit()):
            self.disable(trouble)

    def _broken_limit(self) -> str | None:
        limits, seconds, most = self.limits, self.seconds_energised, self.limits.most_amperes
        if not self.has_signal:
            return f"The signal was lost for over {SIGNAL_LOST_SECONDS:g} s."
        if self._finished_at is not None and self._supply is not None:
            if self.clock() - self._finished_at > self._dies_within:
                return f"{BY_HAND} It is still energised with its supply relay open, so a contact may be welded."
        elif seconds > limits.max_energised_seconds:
            return f"The limit of {limits.max_energised_seconds:g} s energised was reached."
        if seconds > limits.inrush_seconds and self.amperes is not None:
            if self._over_current():
                amount = f"{self.amperes:.1f} A" if self.amperes < float("inf") else "beyond its input's range"
                return f"The current was {amount}, and the limit is {most:g} A."
            if self._finished_at is None and self.amperes < limits.dead_amperes:
                return "No current flows. Check the supply and the current clamp."
        return None

    def _keep(self) -> None:
        while not self._leaving.wait(KEEP_SECONDS):
            try:
                self._look_after()
            except Exception:
                log.exception("The rig's keeper met an error, and goes on.")

    def _look_after(self) -> None:
        # A board's failure is told in `trouble`.
        with self._lock, suppress(DeviceError), self._disabling_on_error():
            self._check()
            if self._switches is not None and self.enabled:
                self._switches.hold()
            elif self._switches is not None and self._switches.unsure:
                self._switches.try_again()
                if not self._switches.unsure:
                    self._tell(self._cause, BOARD_IS_BACK)

    @contextmanager
    def _disabling_on_error(self) -> Iterator[None]:
        try:
            yield
        except BaseException as error:
            if self.enabled:
                self.disable(str(error) or type(error).__name__)
            raise
