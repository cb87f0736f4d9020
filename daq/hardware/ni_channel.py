"""A gRPC channel on which no call can hang. nidaqmx itself passes its timeouts to the server and then waits."""

from typing import Any

import grpc

CALL_SECONDS = 3.0
CLEAR_SECONDS = 1.0


class _Deadline(grpc.UnaryUnaryClientInterceptor):
    def intercept_unary_unary(self, continuation: Any, client_call_details: Any, request: Any) -> Any:
        seconds = CLEAR_SECONDS if client_call_details.method.endswith("/ClearTask") else CALL_SECONDS
        return continuation(client_call_details._replace(timeout=seconds), request)


def channel_to(address: str) -> Any:
    # Without a pool of its own, a new channel inherits the last one's wait before reconnecting.
    options = [("grpc.enable_http_proxy", 0), ("grpc.use_local_subchannel_pool", 1)]
    return grpc.intercept_channel(grpc.insecure_channel(address, options), _Deadline())
