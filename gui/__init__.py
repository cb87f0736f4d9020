"""The Qt console. It draws and sends commands, and decides nothing."""

import os

# Left to itself, pyqtgraph prefers any Qt 6 binding that is installed.
os.environ["PYQTGRAPH_QT_LIB"] = "PyQt5"
