"""The connecting end. A link keeps itself subscribed through restarts of either side."""

import itertools
import time
from collections.abc import Callable, Iterable
from typing import Any, NamedTuple

import zmq

from humwatch.daq.errors import HumwatchError, InputError
from humwatch.daq.net.authority import prove
from humwatch.daq.net.endpoints import Endpoint
from humwatch.daq.net.hub import SILENT_SECONDS, Hello, Refusal, Request, Welcome
from humwatch.daq.net.keys import Keys, require_keys
from humwatch.daq.net.messages import Command, Content, Message, Reply
from humwatch.daq.net.sockets import Refusals, is_loopback, new_socket, split_address, waiting_frames
from humwatch.daq.net.wire import Envelope, decode, frames_of

Locate = Callable[[], Endpoint | None]

HELLO_SECONDS = 0.5
# As a share of the usual wait, while nothing answers.
EAGER_HELLO = 0.08
REPLY_SECONDS = 30.0

OnError = Callable[[str], object]


class _Pending(NamedTuple):
    reply_type: type[Content]
    on_reply: Callable[[Any], object]
    on_error: OnError
    due: float


class Link:
    """Belongs to one thread, which must call `receive` a few times a second."""

    def __init__(
        self,
        locate: Locate,
        topics: Iterable[type[Message]] = (),
        keys: Keys | None = None,
        *,
        own_address: str | None = None,
        queue_length: int = 200,
        hello_seconds: float = HELLO_SECONDS,
    ) -> None:
        self.endpoint: Endpoint | None = None
        self.refusals = Refusals()
        # The answer to a hello queues behind the streams, so this is how late they are, with no clocks to compare.
        self.round_trip_seconds = 0.0
        self.may_command = True
        self._locate, self._keys, self._hello_seconds = locate, keys, hello_seconds
        self._topics = {topic.kind: topic for topic in topics}
        self._hello = Hello(topics=frozenset(self._topics), address=own_address)
        self._pending: dict[object, _Pending] = {}
        self._ids = itertools.count()
        self._target: str | None = None
        self._heard_at: float | None = None
        self._dialled_at = self._hello_due = 0.0
        self._key_turn, self._key_uncertain = 0, False
        self.socket = new_socket(zmq.Context.instance(), zmq.DEALER)
        self.socket.immediate, self.socket.reconnect_ivl, self.socket.rcvhwm = True, 50, queue_length
        try:
            self._keep_alive()
        except InputError:
            self.close()
            raise

    @property
    def connected(self) -> bool:
        return self._heard_at is not None and time.monotonic() - self._heard_at < SILENT_SECONDS

    @property
    def needs_attention(self) -> bool:
        """`receive` is due even if nothing has arrived."""
        return time.monotonic() >= self._hello_due

    def receive(self, timeout: float = 0.0, most: int = 100) -> list[Message]:
        """The messages that have arrived, each checked against its type. Replies go to their callbacks meanwhile."""
        if timeout > 0:
            self.socket.poll(round(1000 * min(timeout, max(self._hello_due - time.monotonic(), 0.001))))
        messages = []
        for frames in waiting_frames(self.socket, most):
            self._heard_at, self._key_uncertain = time.monotonic(), False
            try:
                envelope = decode([frame.bytes for frame in frames])
                if envelope.kind in self._topics:
                    messages.append(envelope.read(self._topics[envelope.kind]))
                elif envelope.kind == Welcome.kind:
                    self._take_welcome(envelope.read(Welcome))
            except InputError as error:
                self.refusals.add(error)
                continue
            if envelope.kind == "reply":
                self._settle(envelope)
        for number in [number for number, pending in self._pending.items() if time.monotonic() > pending.due]:
            self._pending.pop(number).on_error("The monitor did not answer. Try again.")
        self._keep_alive()
        return messages

    def tell(self, command: Command[Any]) -> None:
        """Send a command whose answer nobody needs."""
        self._send(Request(name=command.verb(), arguments=command.model_dump(mode="json")))

    def request(self, command: Command[Reply], on_reply: Callable[[Reply], object], on_error: OnError) -> bool:
        """False if the command could not go. Otherwise a later `receive` calls one of the two callbacks."""
        request = Request(id=next(self._ids), name=command.verb(), arguments=command.model_dump(mode="json"))
        if sent := self.connected and self._send(request):
            due = time.monotonic() + REPLY_SECONDS
            self._pending[request.id] = _Pending(command.reply_type(), on_reply, on_error, due)
        return sent

    def ask(self, command: Command[Reply], timeout: float = 10.0) -> Reply:
        """Send a command and wait for its reply. Messages that arrive meanwhile are dropped."""
        replies: list[Reply] = []
        errors: list[str] = []
        deadline, sent = time.monotonic() + timeout, False
        # Looks for a restart first, or the command could go into a connection whose end has not been noticed yet.
        self._hello_due = 0.0
        while not (replies or errors) and time.monotonic() < deadline:
            self.receive(0.05)
            sent = sent or self.request(command, replies.append, errors.append)
        if replies:
            return replies[0]
        if errors:
            raise InputError(errors[0])
        where = f" at {self.endpoint.address}" if self.endpoint else ""
        raise HumwatchError(f"No monitor answered{where}. Check that it is running, and that it allows this key.")

    def close(self) -> None:
        self.socket.close()

    def _take_welcome(self, welcome: Welcome) -> None:
        if welcome.sent is not None and 0 <= welcome.sent <= time.monotonic():
            self.round_trip_seconds = time.monotonic() - welcome.sent
        local = self.endpoint is not None and is_loopback(split_address(self.endpoint.address)[0])
        self.may_command = welcome.proof is None or (local and prove(welcome.proof))

    def _settle(self, envelope: Envelope) -> None:
        if not isinstance(number := envelope.fields.get("id"), int) or number not in self._pending:
            return
        pending = self._pending.pop(number)
        try:
            reply = envelope.read(Refusal if "error" in envelope.fields else pending.reply_type)
        except InputError as error:
            self.refusals.add(error)
            reply = Refusal(error=f"The monitor's answer cannot be read. {error}")
        if isinstance(reply, Refusal):
            pending.on_error(reply.error)
        else:
            pending.on_reply(reply)

    def _send(self, message: Message) -> bool:
        try:
            self.socket.send_multipart(frames_of(message), zmq.NOBLOCK)
        except zmq.Again:
            return False
        return True

    def _keep_alive(self) -> None:
        now = time.monotonic()
        if now < self._hello_due:
            return
        endpoint = self._locate()
        # ZeroMQ does not reconnect by itself after an oversized frame or a refused key.
        patience = HELLO_SECONDS if self._key_uncertain else SILENT_SECONDS
        silent = not self.connected and now - self._dialled_at > patience
        if endpoint is not None and (endpoint != self.endpoint or silent):
            self._dial(endpoint)
        sent = self.endpoint and self._send(self._hello.but(session=self.endpoint.session, sent=now))
        answering = sent and self._heard_at is not None and now - self._heard_at < 2 * self._hello_seconds
        self._hello_due = now + self._hello_seconds * (1 if answering else EAGER_HELLO)

    def _dial(self, endpoint: Endpoint) -> None:
        host, port = split_address(endpoint.address)
        keys = self._keys or (Keys(endpoint.keys) if endpoint.keys else None)
        require_keys(host, keys)
        if self._target is not None:
            self.socket.disconnect(self._target)
        if keys is not None:
            # A server's key cannot be asked for, so each allowed one is tried in turn until one answers.
            candidates = keys.allowed(endpoint.key_name)
            self._key_turn += self._key_uncertain
            self._key_uncertain = len(candidates) > 1
            self.socket.curve_publickey, self.socket.curve_secretkey = keys.pair()
            self.socket.curve_serverkey = candidates[self._key_turn % len(candidates)]
        self.endpoint, self._target = endpoint, None
        self._heard_at, self._dialled_at = None, time.monotonic()
        try:
            self.socket.connect(f"tcp://{host}:{port}")
        except zmq.ZMQError as error:
            raise InputError(f"Cannot connect to {endpoint.address}: {error.strerror}.") from None
        self._target = f"tcp://{host}:{port}"
