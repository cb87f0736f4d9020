"""Messages between the processes, over ZeroMQ."""
