"""A simulated transformer, its sensors, and stand-ins for the hardware that reads them."""
