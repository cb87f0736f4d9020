"""The listening end. One ROUTER socket carries a process's streams and commands.

A client says hello with the kinds of message it wants. So the hub knows who is listening, which a PUB
socket never does, and nothing is lost to a slow joiner.
"""

import contextlib
import logging
import queue
import secrets
import socket
import time
from collections.abc import Callable, Container, Iterable
from concurrent.futures import Future, ThreadPoolExecutor
from dataclasses import dataclass
from functools import partial
from pathlib import Path
from typing import Any, ClassVar, NamedTuple, TypeVar

import zmq
from pydantic import Field, JsonValue, ValidationError

from humwatch.daq.errors import HumwatchError, InputError
from humwatch.daq.frozen import ABSENT, in_one_line
from humwatch.daq.net.authority import FolderProofs, redeem
from humwatch.daq.net.gatekeeper import admit_only
from humwatch.daq.net.keys import Keys, require_keys
from humwatch.daq.net.messages import Command, Content, Done, Message
from humwatch.daq.net.sockets import ANY_LOOPBACK_PORT, Refusals, new_socket, split_address, waiting_frames
from humwatch.daq.net.wire import MAX_HEADER_BYTES, Envelope, decode, encode, envelope_of, frames_of

log = logging.getLogger(__name__)

MAX_SLOW_COMMANDS = 32
# A client says hello twice a second. ZeroMQ tells of one that has left only when something is sent to it.
SILENT_SECONDS = 3.0
NO_RIGHTS = (
    "Only an account that can write to the monitor's data folder may send it commands. Use such an account, or "
    "give the monitor keys."
)

AnyCommand = TypeVar("AnyCommand", bound=Command[Any])
# The reply, or a future of it. None stands for `Done`.
Answer = Content | Future[Any] | None


class Hello(Message):
    kind: ClassVar = "hello"

    topics: frozenset[str] = Field(max_length=32)
    session: str | None = None
    # Where the client itself listens, if it does.
    address: str | None = None
    sent: float | None = None


class Welcome(Message):
    kind: ClassVar = "welcome"

    # Copied from the hello.
    sent: float | None = None
    # While the client may not command: the file that it must make to show that it can write to the data folder.
    proof: Path | None = ABSENT


class Request(Message):
    kind: ClassVar = "command"

    id: int | None = ABSENT
    name: str
    arguments: dict[str, JsonValue]


class Refusal(Content):
    error: str


class _Offer(NamedTuple):
    command: type[Command[Any]]
    handler: Callable[[Any], Answer]
    slow: bool


@dataclass
class _Standing:
    heard_at: float
    # The name of the client's key, or the proof that it still owes.
    key: str | None = None
    proof: Path | None = None

    def may_command(self) -> bool:
        if self.proof is not None and (key := redeem(self.proof)):
            self.key, self.proof = key, None
        return self.proof is None


class Hub:
    """Only `call_soon` may be used from another thread."""

    def __init__(
        self,
        address: str = ANY_LOOPBACK_PORT,
        keys: Keys | None = None,
        *,
        proofs: FolderProofs | None = None,
        queue_length: int = 1000,
    ) -> None:
        """With `keys`, every allowed key may command. Otherwise `proofs` decides, and with neither, anybody may."""
        host, port = split_address(address)
        require_keys(host, keys)
        self.session = secrets.token_hex(8)
        # That of the process before, while a full disk keeps it in the endpoint file.
        self.former_session: str | None = None
        self._keys, self._proofs = keys, None if keys else proofs
        self.clients: dict[bytes, Hello] = {}
        self.on_join: Callable[[], None] = lambda: None
        self.refusals = Refusals()
        self._standing: dict[bytes, _Standing] = {}
        self._offers: dict[str, _Offer] = {}
        self._calls: queue.SimpleQueue[Callable[[], object]] = queue.SimpleQueue()
        self._slow_waiting = 0
        self._woken = self._joined = False
        with contextlib.ExitStack() as stack:
            self._wake_in, self._wake_out = map(stack.enter_context, socket.socketpair())
            self._wake_out.setblocking(False)
            context: zmq.Context[zmq.Socket[bytes]] = zmq.Context()
            stack.callback(context.term)
            self._socket = stack.enter_context(new_socket(context, zmq.ROUTER))
            self._socket.router_mandatory, self._socket.sndhwm, self._socket.linger = True, queue_length, 500
            # Clients send only commands, so they get far less room than the streams that go out.
            self._socket.maxmsgsize = MAX_HEADER_BYTES
            if keys is not None:
                self._demand_keys(context, keys)
            self._background = ThreadPoolExecutor(1, "command")
            stack.callback(self._background.shutdown, cancel_futures=True)
            try:
                self._socket.bind(f"tcp://{host}:{port or '*'}")
            except zmq.ZMQError as error:
                raise InputError(f"Cannot listen on {address}: {error.strerror}. Choose another address.") from None
            self.address = self._socket.get_string(zmq.LAST_ENDPOINT).replace("0.0.0.0", "127.0.0.1")
            if self._proofs is not None:
                stack.callback(self._proofs.clear)
            self.close = stack.pop_all().close

    def _demand_keys(self, context: zmq.Context[zmq.Socket[bytes]], keys: Keys) -> None:
        keys.allowed()
        self._socket.curve_publickey, self._socket.curve_secretkey = keys.pair()
        self._socket.curve_server = True
        admit_only(keys, context)

    def offer(self, command: type[AnyCommand], handler: Callable[[AnyCommand], Answer], *, slow: bool = False) -> None:
        """A slow command's handler runs on another thread."""
        self._offers[command.verb()] = _Offer(command, handler, slow)

    def listeners(self, kind: type[Message]) -> list[bytes]:
        return [client for client, hello in self.clients.items() if kind.kind in hello.topics]

    def publish(self, message: Message, but_not_to: Container[bytes] = ()) -> None:
        if listeners := [client for client in self.listeners(type(message)) if client not in but_not_to]:
            frames = frames_of(message)
            for client in listeners:
                self.send(client, frames)

    def send(self, client: bytes, frames: list[bytes]) -> bool:
        """False if the client has left or its queue is full. Never waits."""
        try:
            self._socket.send_multipart([client, *frames], zmq.NOBLOCK)
        except zmq.ZMQError as error:
            if error.errno == zmq.EHOSTUNREACH:
                self._forget(client)
            elif error.errno != zmq.EAGAIN:
                raise
            return False
        return True

    def call_soon(self, call: Callable[[], object]) -> None:
        """Run `call` on the thread that serves, and wake that thread."""
        self._calls.put(call)
        if self._woken:
            return
        self._woken = True
        # A full buffer means that a wake-up is on its way already, and a closed one that nobody waits.
        with contextlib.suppress(OSError):
            self._wake_out.send(b"!")

    def serve(self, timeout: float, also: Iterable[zmq.Socket[bytes]] = ()) -> list[zmq.Socket[bytes]]:
        """Wait for anything to arrive, deal with what is ours, and return those of `also` that are readable."""
        wake = self._wake_in.fileno()
        watched: list[Any] = [(each, zmq.POLLIN) for each in (wake, self._socket, *also)]
        ready: dict[Any, int] = dict(zmq.zmq_poll(watched, round(max(timeout, 0) * 1000)))
        if ready.pop(wake, None):
            self._wake_in.recv(4096)
            # Before the calls are taken, so that none is left without a wake-up.
            self._woken = False
        # Only those that wait now, or a busy thread could keep the clients from being heard.
        for _ in range(self._calls.qsize()):
            self._calls.get()()
        if ready.pop(self._socket, None):
            for client, *frames in waiting_frames(self._socket, 100):
                self._receive(client.bytes, frames)
        if self._joined:
            # Once for all who came together, as a fleet's status takes a while to make.
            self._joined = False
            self.on_join()
        self._probe_silent_clients()
        return list(ready)

    def _probe_silent_clients(self) -> None:
        """One that has left is then forgotten, and one that is only busy stays."""
        now = time.monotonic()
        for client in [client for client, its in self._standing.items() if now - its.heard_at > SILENT_SECONDS]:
            self._standing[client].heard_at = now
            self.send(client, frames_of(Welcome(proof=self._standing[client].proof)))

    def _forget(self, client: bytes) -> None:
        self.clients.pop(client, None)
        if (standing := self._standing.pop(client, None)) and standing.proof:
            redeem(standing.proof)

    def _receive(self, client: bytes, frames: list[zmq.Frame]) -> None:
        try:
            envelope = decode([frame.bytes for frame in frames])
            message = envelope.read(Hello) if envelope.kind == Hello.kind else envelope.read(Request)
        except InputError as error:
            self.refusals.add(error)
            return
        if isinstance(message, Request):
            # A command counts only from a client that has shown it means this monitor.
            if client in self.clients:
                self._obey(client, message)
        elif message.session in (None, self.session, self.former_session):
            self._joined |= client not in self.clients or self.clients[client].topics != message.topics
            standing = self._standing.get(client) or self._new_standing(frames[0])
            self.clients[client], self._standing[client], standing.heard_at = message, standing, time.monotonic()
            self.send(
                client, frames_of(Welcome(sent=message.sent, proof=None if standing.may_command() else standing.proof))
            )

    def _new_standing(self, frame: zmq.Frame) -> _Standing:
        key = self._keys.name_of(str(frame.get("User-Id"))) if self._keys else None
        return _Standing(time.monotonic(), key, self._proofs.new() if self._proofs else None)

    def _obey(self, client: bytes, request: Request) -> None:
        def reply(answer: Answer) -> None:
            if isinstance(answer, Future):
                answer.add_done_callback(lambda done: self.call_soon(partial(reply, _attempt(request, done.result))))
            elif request.id is not None:
                self.send(client, encode(envelope_of("reply", answer or Done(), id=request.id)))

        def finish_slow(answer: Answer) -> None:
            self._slow_waiting -= 1
            reply(answer)

        if (offer := self._offers.get(request.name)) is None:
            reply(Refusal(error=f"The monitor cannot {request.name!r} with this source, or is still starting."))
            return
        standing = self._standing[client]
        if not (offer.command.harmless or standing.may_command()):
            reply(Refusal(error=NO_RIGHTS))
            return

        def handle() -> Answer:
            return offer.handler(Envelope(request.name, request.arguments).read(offer.command).signed(standing.key))

        if not offer.slow:
            reply(_attempt(request, handle))
        elif self._slow_waiting >= MAX_SLOW_COMMANDS:
            reply(Refusal(error="Too many requests are waiting. Try again in a moment."))
        else:
            self._slow_waiting += 1
            self._background.submit(lambda: self.call_soon(partial(finish_slow, _attempt(request, handle))))


def _attempt(request: Request, answer: Callable[[], Answer]) -> Answer:
    try:
        return answer()
    except ValidationError as error:
        return Refusal(error=in_one_line(error))
    except (HumwatchError, OSError) as error:
        return Refusal(error=str(error))
    except Exception as error:
        # Monitoring matters more than any one request.
        log.exception("The command %s failed.", request.name)
        return Refusal(error=f"{request.name} failed: {error}")
