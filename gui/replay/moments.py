"""Goes to a moment of the followed asset's past."""

from pathlib import Path

from daq.files.times import utc_text
from daq.folder import RECORDINGS
from daq.net.sockets import is_loopback, split_address
from gui.session import Session
from pipeline.display import clock_text

# Just inside the window that starts at a moment, whichever way its time was rounded.
INSIDE_SECONDS = 0.005


def open_moment(session: Session, time: float) -> None:
    """A replay seeks there. A live monitor opens a replay of its own recording."""
    time += INSIDE_SECONDS
    if session.replaying:
        session.ask_acquisition("seek", lambda reply: session.view_wanted.emit("Live"), time=time)
    elif hindrance := why_not_here(session, f" --from {utc_text(time)}"):
        session.complain(hindrance)
    elif session.asset is not None:
        session.replays.open(Path(session.asset["folder"]), ["--from", utc_text(time)], clock_text(time))


def why_not_here(session: Session, options: str = "") -> str | None:
    """Why this machine cannot replay the followed asset's recording, if it cannot."""
    asset, endpoint = session.asset, session.feed.worker.endpoint
    if asset is None or endpoint is None:
        return "The console has not reached a monitor yet."
    folder, host = Path(asset["folder"]), split_address(endpoint.address)[0]
    if not is_loopback(host) or not folder.is_dir():
        where = "" if is_loopback(host) else f", {host}"
        command = f'humwatch replay "{asset["folder"]}"{options}'
        return f"The recording is on another machine{where}. There, run: {command}"
    if not (folder / RECORDINGS).is_dir():
        return (
            f"{folder} holds no recording. Either recording is off, or acquisition keeps the signal in a data folder "
            f"of its own. On its machine, run: humwatch replay DATA_FOLDER{options}"
        )
    return None
