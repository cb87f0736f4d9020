"""Any order of windows, resends, gaps, restarts and commands, through the machine, SQLite and a client's cursor."""

import tempfile
from collections import Counter
from dataclasses import replace
from pathlib import Path

from hypothesis import settings
from hypothesis import strategies as st
from hypothesis.stateful import RuleBasedStateMachine, invariant, precondition, rule, run_state_machine_as_test

from humwatch.daq.folder import DataFolder
from humwatch.pipeline.diagnosis.verdict import Reason, State, Verdict
from humwatch.pipeline.monitor.asset.effects import Answer, Finish, Store
from humwatch.pipeline.monitor.asset.inputs import Commanded, Surroundings
from humwatch.pipeline.monitor.commands import Acknowledge, Note, Shelve, Unshelve
from humwatch.pipeline.monitor.cursor import Cursor
from humwatch.pipeline.monitor.history.pages import page_of_results
from humwatch.pipeline.monitor.history.store import History
from humwatch.pipeline.monitor.history.writer import HistoryWriter
from humwatch.pipeline.monitor.messages import ResultMessage
from humwatch.pipeline.monitor.worker.lanes import SKIPPED

METHODS = ("quick", "slow")
VERDICTS = [Verdict(State.HEALTHY)] * 4 + [Verdict(State.FAULT), Verdict(State.CHANGED), SKIPPED]
COMMANDS = [
    Acknowledge(operator="ann"),
    Shelve(operator="ann", alarm="gross_level", hours=0.001, reason="Fan work"),
    Unshelve(operator="ann", alarm="gross_level"),
    Note(operator="ann", text="Seen"),
]


class Plant(RuleBasedStateMachine):
    def __init__(self, driver):
        super().__init__()
        self.scratch = tempfile.TemporaryDirectory()
        self.folder = DataFolder(Path(self.scratch.name))
        self.asset = driver(on_delay_seconds=2, off_delay_seconds=2, gross_on_delay_seconds=2)
        self.writer = HistoryWriter(self.folder, keep_days=1)
        # Acquisition: what it holds until it hears that it is finished, and how much of that has been sent.
        self.run, self.index, self.sequence, self.held, self.sent = 0, 0, 0, [], 0
        self.began = 0.0
        self.unwritten, self.commands, self.answers = [], [], Counter()
        # What the test knows of this worker, apart from the machine's own account.
        self.arrived_at, self.newest, self.latest = {}, None, {}
        self.judged_or_stored = set()
        self.cursors = {name: Cursor("T1", name, None, None) for name in METHODS}
        self.listening, self.shown = True, {name: [] for name in METHODS}

    def carry_out(self, effects):
        for effect in effects:
            if isinstance(effect, Store):
                self.unwritten.append(effect)
            elif isinstance(effect, Answer):
                self.answers[effect.token] += 1
            elif isinstance(effect, Finish) and effect.delivery.session == f"run{self.run}":
                kept = [each for each in self.held if each.delivery.sequence > effect.delivery.sequence]
                self.held, self.sent = kept, max(self.sent - len(self.held) + len(kept), 0)
            elif isinstance(effect, ResultMessage) and self.listening:
                self.show(self.cursors[effect.result.method].take(effect))

    def show(self, messages):
        for message in messages:
            self.shown[message.result.method].append((message.result.run, message.result.window))

    @rule(count=st.integers(1, 3), gap=st.sampled_from([0, 0, 0, 2]), level=st.sampled_from([0.1, 0.1, 5.0]))
    def measure(self, count, gap, level):
        self.index += gap
        for _ in range(count):
            how = {"run": f"run{self.run}", "sequence": self.sequence, "level": level, "began": self.began}
            self.held.append(self.asset.window(self.index, **how))
            self.index, self.sequence = self.index + 1, self.sequence + 1
        self.deliver()

    @rule()
    def deliver(self):
        while self.sent < len(self.held):
            arrived, self.sent = self.held[self.sent], self.sent + 1
            effects = self.asset.feed(arrived)
            if any(getattr(effect, "job", None) for effect in effects):
                assert arrived.window not in self.judged_or_stored
                self.judged_or_stored.add(arrived.window)
                self.newest, self.arrived_at[arrived.window] = arrived, self.asset.seconds
            self.carry_out(effects)

    @rule()
    def reconnect(self):
        self.sent = 0

    @rule()
    def restart_acquisition(self):
        # Acquisition never lets a run overlap the one before.
        self.began += self.index
        self.run, self.index, self.sequence, self.held, self.sent = self.run + 1, 0, 0, [], 0

    @precondition(lambda self: any(self.asset.to_judge.values()))
    @rule(names=st.lists(st.sampled_from(METHODS), min_size=1, max_size=6), verdict=st.sampled_from(VERDICTS))
    def answer(self, names, verdict):
        for name in names:
            if self.asset.to_judge[name]:
                if verdict.reason != Reason.SKIPPED:
                    self.latest[name] = verdict.state, self.arrived_at[self.asset.to_judge[name][0].job.window]
                self.carry_out(self.asset.answer(name, verdict))

    @precondition(lambda self: self.unwritten)
    @rule(heard=st.booleans())
    def write(self, heard):
        stores, self.unwritten = self.unwritten, []
        for store in stores:
            self.writer.add(replace(store.record, models=()))
        self.writer.close()
        self.writer = HistoryWriter(self.folder, keep_days=1)
        self.carry_out(store.then for store in stores if heard or isinstance(store.then, Answer))

    @rule()
    def restart_worker(self):
        self.asset.start(self.writer.handover)
        with History(self.folder, read_only=True) as history:
            stored = {(result.run, result.window) for result in history.results()}
        self.judged_or_stored = {each for each in self.arrived_at if (each.stream.run_id, each.index) in stored}
        self.unwritten, self.sent, self.newest, self.latest, self.commands = [], 0, None, {}, []

    @rule(command=st.sampled_from(COMMANDS))
    def command(self, command):
        self.commands.append(token := object())
        self.carry_out(self.asset.feed(Commanded(command, token)))

    @rule(seconds=st.sampled_from([0.5, 2, 20]))
    def tick(self, seconds):
        self.asset.seconds += seconds
        self.carry_out(self.asset.feed(Surroundings(connected=True, stored=self.writer.stored)))
        status = self.asset.status()
        for method in status.methods if self.listening else ():
            cursor = self.cursors[method.method]
            cursor.take_status(method.published, status.stored)
            if cursor.behind:
                self.show(cursor.take_page(page_of_results(cursor.next_page, self.folder, None)))

    @rule()
    def stall_or_resume_the_reader(self):
        self.listening = not self.listening

    @invariant()
    def healthy_has_grounds(self):
        if self.asset.status().condition.state == State.HEALTHY:
            assert self.newest is not None and self.newest.levels["x"] < 1
            for name in METHODS:
                state, arrived_at = self.latest[name]
                assert state == State.HEALTHY and self.asset.seconds - arrived_at <= 3

    @invariant()
    def results_are_shown_once_and_in_order(self):
        for shown in self.shown.values():
            places = [(int(run.removeprefix("run")), window) for run, window in shown]
            assert places == sorted(set(places))

    def teardown(self):
        try:
            self.settle()
        finally:
            self.writer.close()
            self.scratch.cleanup()

    def settle(self):
        unfinished = {(each.window.stream.run_id, each.window.index) for each in self.held}
        self.listening = True
        self.reconnect()
        self.deliver()
        while any(self.asset.to_judge.values()):
            self.answer(METHODS, VERDICTS[0])
        self.write(heard=True)
        self.tick(0)
        assert not self.held
        assert [self.answers[token] for token in self.commands] == [1] * len(self.commands)
        with History(self.folder, read_only=True) as history:
            stored, events = list(history.results()), history.events()
        for name, cursor in self.cursors.items():
            self.show(cursor.give_up())
            places = [(result.run, result.window) for result in stored if result.method == name]
            assert len(places) == len(set(places)) and unfinished <= set(places) <= set(self.shown[name])
        self.results_are_shown_once_and_in_order()
        for key in {event.alarm for event in events} - {None}:
            turns = [event.kind for event in events if event.alarm == key and event.kind in ("raised", "cleared")]
            assert turns == (["raised", "cleared"] * len(turns))[: len(turns)]


def test_any_order_gives_each_result_once_and_no_healthy_without_grounds(driver):
    run_state_machine_as_test(lambda: Plant(driver), settings=settings(max_examples=150, stateful_step_count=40))


def test_a_result_that_was_never_stored_does_not_come_after_a_later_run(driver):
    plant = Plant(driver)
    for _ in range(2):
        plant.stall_or_resume_the_reader()
        plant.measure(count=1, gap=0, level=0.1)
        plant.answer(METHODS, VERDICTS[0])
    plant.restart_acquisition()
    plant.restart_worker()
    plant.measure(count=1, gap=0, level=0.1)
    plant.teardown()
    assert plant.shown["quick"] == [("run0", 1), ("run1", 0)]
