"""The bench rig: relay boards, and the limits that keep a shorted transformer from overheating."""
