"""How well a method did on runs that it had not seen. A model stores it, and `evaluate` prints it."""

from pydantic import Field

from humwatch.daq.frozen import ABSENT, Frozen
from humwatch.daq.settings import Table
from humwatch.daq.wording import capitalised
from humwatch.pipeline.diagnosis.verdict import Reason


class Share(Table):
    count: int
    of: int

    @property
    def share(self) -> float:
        return self.count / self.of if self.of else 0.0

    def __str__(self) -> str:
        return f"{self.count} of {self.of} ({percent(self.share)})" if self.of else "none tested"


class Score(Table, Frozen):
    """Whatever needs held-out runs is None when no class has two runs."""

    # As asked for: "auto" scores the choice itself, made anew inside each fold.
    method: str
    # What training on all the data uses.
    chosen_method: str
    # Whether every class was tested on runs that it was not trained on.
    validated: bool
    simulated: bool
    classes: tuple[str, ...]
    healthy: str | None
    untested_classes: tuple[str, ...] = ()
    windows: int
    runs: int
    folds: int = 0
    gated: dict[Reason, int]
    # With relative features: those that served as references, and are not among `windows`.
    reference_windows: int = 0

    # The best class of each window, before any rejection.
    accuracy: float | None = None
    accuracy_interval: tuple[float, float] | None = None
    confusion: list[list[int]] | None = None
    average_accuracy: float | None = None
    macro_precision: float | None = None
    macro_recall: float | None = None
    accuracy_by_run: dict[str, float] = Field(default_factory=dict)
    accuracy_by_method: dict[str, float] = Field(default_factory=dict)
    # What `auto` chooses by: the mean over the classes, so that a common class cannot hide a rare one.
    balanced_accuracy_by_method: dict[str, float] = Field(default_factory=dict)
    method_by_fold: tuple[str, ...] = ()

    # Verdicts as a user would see them, after rejection.
    rejected: Share | None = None
    # Those of `rejected` that a load on the healthy machine would explain as well.
    may_be_load: int = 0
    misnamed: Share | None = None
    healthy_rejected: Share | None = None
    healthy_false_alarms: Share | None = None
    faults_called_healthy: Share | None = None

    severity_unit: str = ""
    # The mean size of the difference between the named amount and the true one.
    class_error: float | None = None
    # The RMS error of the continuous estimate, where the method has one.
    severity_error: float | None = None
    # The error that 95% of the estimates stay within, and never under a fifth of the step between classes.
    severity_spread: float | None = None

    # Of a model that was scored as it is: its id, the windows that it had learned, and the labels that it cannot name.
    model: str | None = ABSENT
    trained_on: Share | None = ABSENT
    new_classes: tuple[str, ...] | None = ABSENT

    # A random fifth of the windows, as in the papers. It flatters.
    random_split_accuracy: float | None = None

    @property
    def interval_text(self) -> str:
        assert self.accuracy is not None and self.accuracy_interval is not None
        # In a version 1 score, rounding may have left the estimate a hair outside.
        low, high = min(*self.accuracy_interval, self.accuracy), max(*self.accuracy_interval, self.accuracy)
        return f"95% interval {percent(low)} to {percent(high)}"

    @property
    def mistakes(self) -> dict[str, Share]:
        """The two that matter to an operator, as far as they were tested."""
        shares = {"Missed faults": self.faults_called_healthy, "False alarms": self.healthy_false_alarms}
        return {name: share for name, share in shares.items() if share is not None and share.of}

    @property
    def text(self) -> str:
        """One line."""
        parts = [f"{name.lower()} {share}" for name, share in self.mistakes.items()]
        if self.rejected is not None and self.rejected.count:
            parts.append(
                f"unknown {self.rejected}" + f", of which {self.may_be_load} could be a load" * bool(self.may_be_load)
            )
        if self.accuracy is None:
            parts = ["not validated: each class has only one run"]
        elif self.trained_on is not None:
            parts.append(f"{percent(self.accuracy)} right ({self.interval_text}, {self.runs} runs)")
            parts[:0] = [f"not validated: trained on {self.trained_on} of these windows"] * (not self.validated)
        elif not self.validated:
            untested = f"not validated: no held-out run of {', '.join(self.untested_classes)}"
            parts = [untested, *parts, f"{percent(self.accuracy)} right on the rest"]
        else:
            parts.append(f"{percent(self.accuracy)} right on held-out runs ({self.interval_text}, {self.runs} runs)")
        if self.reference_windows:
            parts.append("relative to a healthy reference")
        if self.simulated:
            parts.append("simulated data")
        return capitalised("; ".join(parts))


def percent(share: float) -> str:
    """Never rounds to 0% or 100% what is not."""
    return f"{share:.0%}" if share in (0, 1) else f"{min(max(share, 0.001), 0.999):.1%}"
