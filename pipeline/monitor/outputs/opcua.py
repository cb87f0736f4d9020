"""A read-only OPC UA server on a thread of its own."""

import asyncio
import contextlib
import logging
import threading
from collections.abc import Iterator, Sequence
from datetime import UTC, datetime
from importlib.metadata import version
from typing import Any, NamedTuple
from urllib.parse import quote

from asyncua import Node, Server, ua

from humwatch.daq.utc import utc_moment
from humwatch.pipeline.diagnosis.verdict import Reason
from humwatch.pipeline.monitor.alarms.alarm import AlarmState
from humwatch.pipeline.monitor.outputs.board import Board, Reading, Trust
from humwatch.pipeline.monitor.outputs.opcua_security import Security
from humwatch.pipeline.monitor.outputs.output import RETRY_SECONDS, cannot_listen
from humwatch.pipeline.monitor.outputs.settings import OpcUaSettings

log = logging.getLogger(__name__)

NAMESPACE = "urn:humwatch"
UPDATE_SECONDS = 0.25
# A large fleet is updated less often, so that the supervisor's process stays mostly idle.
SECONDS_PER_ASSET = 0.01
TEXT, NUMBER, FLAG, COUNT = ua.VariantType.String, ua.VariantType.Double, ua.VariantType.Boolean, ua.VariantType.UInt32
CODES = {Trust.GOOD: ua.StatusCodes.Good, Trust.UNCERTAIN: ua.StatusCodes.Uncertain}


class Variable(NamedTuple):
    # Below the asset.
    path: tuple[str, ...]
    kind: ua.VariantType
    value: Any
    status: int
    is_list: bool = False


class OpcUaOutput:
    """A port that cannot be had is tried again: a network that comes up late must not stop the monitoring."""

    def __init__(self, settings: OpcUaSettings, names: Sequence[str], board: Board) -> None:
        # It logs each refused request, and any client could fill the log with them.
        logging.getLogger("asyncua").setLevel(logging.CRITICAL)
        self._settings, self._names, self._board = settings, names, board
        self._security = Security(settings, board.storage.folder if board.storage else None)
        self._closing = threading.Event()
        self._thread = threading.Thread(target=self._run, name="opcua", daemon=True)
        self._thread.start()

    def close(self) -> None:
        self._closing.set()
        self._thread.join(3)

    def _run(self) -> None:
        with asyncio.Runner(loop_factory=asyncio.SelectorEventLoop) as runner:
            runner.run(self._serve())

    async def _serve(self) -> None:
        host, port = self._settings.host, self._settings.port
        server = Server(user_manager=self._security)
        server.name, server.product_uri, server.manufacturer_name = "humwatch", NAMESPACE, "humwatch"
        server.application_type = ua.ApplicationType.Server
        await server.init()
        await server.set_build_info(NAMESPACE, "humwatch", "humwatch", version("humwatch"), "0", datetime.now(UTC))
        await self._security.apply_to(server)
        server.set_endpoint(f"opc.tcp://{f'[{host}]' if ':' in host else host}:{port}/")
        tree = _Tree(server, await server.register_namespace(NAMESPACE))
        await self._update(tree)
        if not (listening := await _listen(server)):
            cannot_listen("OPC UA", host, port)
        while not listening:
            if await self._closes_within(RETRY_SECONDS):
                return
            listening = await _listen(server)
        log.info("Serving read-only OPC UA on %s:%d%s.", host, port, ", encrypted" * self._settings.encrypted)
        try:
            while not await self._closes_within(max(UPDATE_SECONDS, SECONDS_PER_ASSET * len(self._names))):
                await self._update(tree)
        finally:
            await server.stop()

    async def _closes_within(self, seconds: float) -> bool:
        return await asyncio.to_thread(self._closing.wait, seconds)

    async def _update(self, tree: "_Tree") -> None:
        for name in self._names:
            await tree.show(self._board.read(name))
            await asyncio.sleep(0)


async def _listen(server: Server) -> bool:
    with contextlib.suppress(OSError):
        await server.start()
        return True
    # Each start adds them again.
    server.iserver.endpoints.clear()
    return False


class _Tree:
    """A node is made when it is first needed, since an asset's channels are known only once its signal has come."""

    def __init__(self, server: Server, namespace: int) -> None:
        self._server, self._namespace = server, ua.Int16(namespace)
        self._folders: dict[tuple[str, ...], Node] = {(): server.nodes.objects}
        self._variables: dict[str, dict[tuple[str, ...], ua.NodeId]] = {}

    async def show(self, reading: Reading) -> None:
        now, nodes = datetime.now(UTC), self._variables.setdefault(reading.asset, {})
        # A bad status dates from now, and not from the last signal.
        source = now if reading.quality == Trust.BAD or not reading.time else utc_moment(reading.time)
        times: dict[str, Any] = {"SourceTimestamp": source, "ServerTimestamp": now}
        current = {variable.path: variable for variable in _variables(reading)}
        for path in [path for path in current if path not in nodes]:
            nodes[path] = await self._add((reading.asset, *path), current[path])
        for path, node in nodes.items():
            value, status = ua.Variant(), _missing(reading)
            if (variable := current.get(path)) and variable.value is not None:
                value, status = ua.Variant(variable.value, variable.kind, is_array=variable.is_list), variable.status
            stamped = ua.DataValue(value, ua.StatusCode(ua.UInt32(status)), **times)
            await self._server.write_attribute_value(node, stamped)

    async def _add(self, path: tuple[str, ...], variable: Variable) -> ua.NodeId:
        blank = ua.Variant([] if variable.is_list else ua.get_default_value(variable.kind), variable.kind)
        node = await (await self._folder(path[:-1])).add_variable(*self._named(path), blank)
        if variable.is_list:
            await node.write_value_rank(ua.ValueRank.OneDimension)
        return node.nodeid

    async def _folder(self, path: tuple[str, ...]) -> Node:
        if path not in self._folders:
            self._folders[path] = await (await self._folder(path[:-1])).add_folder(*self._named(path))
        return self._folders[path]

    def _named(self, path: tuple[str, ...]) -> tuple[ua.NodeId, ua.QualifiedName]:
        """Percent-encoding keeps a name with a slash apart from every other path."""
        identifier = "/".join(quote(part, safe=" ") for part in path)
        return ua.NodeId(ua.String(identifier), self._namespace), ua.QualifiedName(path[-1], self._namespace)


def _missing(reading: Reading) -> int:
    return ua.StatusCodes.BadNoCommunication if reading.quality == Trust.BAD else ua.StatusCodes.BadNoData


def _variables(reading: Reading) -> Iterator[Variable]:
    """What is judged carries the reading's quality. What says why there is no judgement must stay readable."""
    good, judged = ua.StatusCodes.Good, CODES.get(reading.quality, _missing(reading))
    last_known = ua.StatusCodes.UncertainLastUsableValue if reading.reason == Reason.OFFLINE else good
    yield Variable(("State",), TEXT, reading.state.value, judged)
    yield Variable(("Label",), TEXT, reading.label or "", judged)
    yield Variable(("Severity",), NUMBER, reading.severity, judged)
    yield Variable(("Distance",), NUMBER, reading.distance, judged)
    cause = reading.cause
    yield Variable(("Cause", "Name"), TEXT, cause.name.value if cause else "", judged)
    yield Variable(("Cause", "Likelihood"), NUMBER, cause.likelihood if cause else None, judged)
    yield Variable(("Cause", "Trend"), TEXT, str(cause.trend or "") if cause else "", judged)
    yield from (Variable(("Levels", channel), NUMBER, level, judged) for channel, level in reading.levels.items())
    for channel, lines in reading.harmonics.items():
        yield Variable(("Harmonics", channel), NUMBER, list(lines.values()), judged, is_list=True)
        yield Variable(("HarmonicFrequencies",), NUMBER, list(map(float, lines)), good, is_list=True)
    yield Variable(("Quality",), TEXT, reading.quality.value, good)
    yield Variable(("Reason",), TEXT, str(reading.reason or ""), good)
    yield Variable(("Message",), TEXT, reading.message or "", good)
    yield Variable(("Instrument",), TEXT, reading.instrument.value, good)
    yield Variable(("Simulated",), FLAG, reading.simulated, good)
    yield Variable(("AgeSeconds",), NUMBER, reading.age_seconds, good)
    yield Variable(("Heartbeat",), COUNT, (reading.heartbeat or 0) % 2**32, good)

    known, standing = reading.alarms is not None, reading.alarms or ()
    active = [alarm for alarm in standing if alarm.active and alarm.state != AlarmState.SHELVED]
    lists = {
        "Active": [alarm.key for alarm in active],
        "Messages": [f"{alarm.message} {alarm.advice}".strip() for alarm in active],
        "Unacknowledged": [alarm.key for alarm in standing if alarm.awaits_operator],
        "Shelved": [alarm.key for alarm in standing if alarm.state == AlarmState.SHELVED],
    }
    for name, items in lists.items():
        yield Variable(("Alarms", name), TEXT, items if known else None, last_known, is_list=True)
    highest = min((alarm.priority for alarm in active), key=lambda priority: priority.rank, default="")
    yield Variable(("Alarms", "Priority"), TEXT, str(highest) if known else None, last_known)
    yield Variable(("OutOfService",), FLAG, reading.out_of_service is not None if known else None, last_known)
