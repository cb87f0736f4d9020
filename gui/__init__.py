"""The Qt console. It draws and sends commands, and decides nothing."""
