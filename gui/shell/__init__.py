"""The window around the views: what stays on screen whichever view is open."""
