"""The worker's status for the plant's systems, and notifications for people. There is no trip output."""
