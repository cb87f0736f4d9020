"""The Bench view: a campaign on the rig."""
