"""The Replay view, the transport bar, and the starting of replays."""
