"""Follows the guides in docs/guides with an installed humwatch: `python .ci/guides.py [JOURNEY...]`.

The commands of each `console` block are run, and must print what the block shows. There, `...` stands for any text, and
times and ids may differ. An `sh` block needs hardware, so only the spelling of its commands is checked. A comment such
as `<!-- ci: wait, vary -->` on the line before a block says more:

    vary          Any number may differ.
    wait          Repeat the command until its output fits.
    start         Leave the command running, in the terminal view.
    stop          First stop the command that was left running.
    linux         Follow this block only on Linux.
    append FILE   Add the block to the end of that file.
    webhook FILE  In place of the block, write the URL of our own server to that file.
    message       That server gets this notification.
"""

import json
import re
import shlex
import shutil
import subprocess
import sys
import sysconfig
import threading
import time
from contextlib import ExitStack, chdir, suppress
from http.server import BaseHTTPRequestHandler
from pathlib import Path
from socketserver import ThreadingTCPServer
from tempfile import mkdtemp

GUIDES = Path(__file__).resolve().parents[1] / "docs" / "guides"
# The guides of one journey share a folder and a running monitor.
JOURNEYS = {
    "try": ["try.md"],
    "recordings": ["recordings.md"],
    "bench": ["bench.md"],
    "commission": ["commission.md", "alarm.md"],
    "python": ["python.ipynb"],
}
NOTES = {"vary", "wait", "start", "stop", "linux", "append", "webhook", "message"}
HUMWATCH = shutil.which("humwatch", path=sysconfig.get_path("scripts"))
PATIENCE_SECONDS = 240

BLOCK = re.compile(r"(?:^<!-- ci: ([^\n]*) -->\n)?^```(\w+)\n(.*?)^```", re.MULTILINE | re.DOTALL)
PROGRESS = re.compile(r"^[\w ]+(: \d+ of \d+| \.\.\.)\r?$", re.MULTILINE)
TIME_OR_ID = re.compile(r"\d{4}-\d\d-\d\d[T ][\d:]{8}(\.\d+)?|\d{8}T\d{6}|\b[0-9a-f]{12}\b")
NUMBER = re.compile(r"[-+]?\d+([.,]\d+)*")


class CommandFailed(Exception):
    pass


def fits(shown, printed, *, vary=False):
    def plain(text):
        text = " ".join(TIME_OR_ID.sub("#", text).replace("\\", "/").split())
        return NUMBER.sub("#", text) if vary else text

    pattern = ".*".join(re.escape(part.strip()) for part in plain(shown).split("..."))
    return bool(re.fullmatch(pattern, plain(PROGRESS.sub("", printed))))


def check(what, shown, printed, *, vary=False, wait=False):
    """`printed` is a function, so that it can be asked again."""
    deadline = time.monotonic() + PATIENCE_SECONDS * wait
    while True:
        try:
            if fits(shown, text := printed(), vary=vary):
                return
        except CommandFailed as failure:
            text = str(failure)
        if time.monotonic() >= deadline:
            raise SystemExit(f"{what}\n--- The guide shows:\n{shown}\n--- But it gave:\n{text}")
        time.sleep(0.5)


def until(what, condition):
    deadline = time.monotonic() + PATIENCE_SECONDS
    while not (found := condition()):
        assert time.monotonic() < deadline, f"never true: {what}"
        time.sleep(0.2)
    print(what, flush=True)
    return found


def humwatch(*arguments, stderr=None):
    done = subprocess.run(
        [HUMWATCH, *arguments], input=b"", stdout=subprocess.PIPE, stderr=stderr, timeout=PATIENCE_SECONDS
    )
    if done.returncode:
        raise CommandFailed(f"{arguments} ended with {done.returncode}:\n{done.stdout.decode(errors='replace')}")
    return done.stdout


def arguments_of(command):
    program, *words = shlex.split(command, comments=True)
    assert program == "humwatch", command
    return [str(each) for word in words for each in (sorted(Path().glob(word)) if "*" in word else [word])]


class Webhook(BaseHTTPRequestHandler):
    def do_POST(self):
        content = json.loads(self.rfile.read(int(self.headers["Content-Length"])))
        self.server.messages.append(f"{content['title']}\n{content['message']}")
        self.send_response(200)
        self.end_headers()

    def log_message(self, *details):
        pass


class Reader(ExitStack):
    """Does what guides say, in an empty folder."""

    def __enter__(self):
        # On Windows, a monitor's processes may hold their files for a moment after it has been killed.
        self.callback(shutil.rmtree, folder := mkdtemp(), ignore_errors=True)
        self.enter_context(chdir(folder))
        self.server = self.enter_context(ThreadingTCPServer(("127.0.0.1", 0), Webhook))
        self.server.messages = []
        threading.Thread(target=self.server.serve_forever, args=(0.02,)).start()
        self.callback(self.server.shutdown)
        self.running = self.enter_context(ExitStack())
        return self

    def follow(self, guide):
        for comment, language, text in BLOCK.findall(guide):
            notes = dict(note.partition(" ")[::2] for note in comment.split(", ") if note)
            assert notes.keys() <= NOTES, comment
            if "linux" not in notes or sys.platform == "linux":
                self._follow_block(notes, language, text)

    def _follow_block(self, notes, language, text):
        if "stop" in notes:
            self.running.close()
        if "append" in notes:
            with Path(notes["append"]).open("a", encoding="utf-8") as file:
                file.write(f"{text}\n")
        elif "webhook" in notes:
            Path(notes["webhook"]).write_text(f"json://127.0.0.1:{self.server.server_address[1]}/", "utf-8")
        elif "message" in notes:
            check("The notifications", f"...{text}...", lambda: "\n".join(self.server.messages), vary=True, wait=True)
        elif language == "sh":
            for command in re.findall(r"^humwatch .*", text, re.MULTILINE):
                humwatch(*arguments_of(command), "--help")
        elif language == "console":
            for step in re.split(r"^\$ ", text, flags=re.MULTILINE)[1:]:
                self._run(*step.split("\n", 1), notes)

    def _run(self, command, shown, notes):
        print(f"$ {command}", flush=True)
        arguments = arguments_of(command)
        printed = self._start(arguments) if "start" in notes else lambda: humwatch(*arguments, stderr=subprocess.STDOUT)
        wait = "wait" in notes or "start" in notes
        check(command, shown, lambda: printed().decode(errors="replace"), vary="vary" in notes, wait=wait)

    def _start(self, arguments):
        with (log := Path("running.log")).open("wb") as output:
            streams = {"stdin": subprocess.PIPE, "stdout": output, "stderr": output}
            process = self.running.enter_context(subprocess.Popen([HUMWATCH, *arguments, "--headless"], **streams))
        self.running.callback(process.terminate)

        def printed():
            assert process.poll() is None, log.read_text(errors="replace")
            return log.read_bytes()

        return printed


def check_commissioning(messages):
    """What the guides leave behind but do not show: the reports, which must agree with the notification."""
    assert sum("test message" in each for each in messages) == 1
    report = Path("first-report.html").read_text("utf-8")
    assert "T1" in report and "SIMULATED" in report

    def tiles():
        # Windows refuses a file while it is being replaced.
        with suppress(PermissionError):
            for page in Path("site-data", "incidents").glob("*/report.html"):
                found = re.findall(r'class="tile">(.*?)<b>(.*?)</b>', page.read_text("utf-8"))
                return found if found[1][1].endswith(" dB") else None

    (title, cause), (line, _), *_ = until("The incident has its report", tiles)
    (told,) = [each for each in messages if "T1: ALARM" in each]
    assert title == "Likely cause" and f"likely cause: {cause.lower()}" in told.lower()
    assert f"on tank, {line.removesuffix(' on tank')} " in told


def run_notebook(path):
    import nbformat
    from nbclient import execute

    def outputs(cell):
        texts = (each.get("text") or each["data"]["text/plain"] + "\n" for each in cell.get("outputs", ()))
        return "".join(texts)

    shown, ran = nbformat.read(path, 4), execute(nbformat.read(path, 4), timeout=PATIENCE_SECONDS)
    for before, now in zip(shown.cells, ran.cells, strict=True):
        check(before.source, outputs(before), lambda now=now: outputs(now))


def follow(journey):
    started = time.monotonic()
    with Reader() as reader:
        for name in JOURNEYS[journey]:
            if name.endswith(".ipynb"):
                run_notebook(GUIDES / name)
            else:
                reader.follow((GUIDES / name).read_text("utf-8"))
        if journey == "commission":
            check_commissioning(reader.server.messages)
    print(f"Followed {' and '.join(JOURNEYS[journey])} in {time.monotonic() - started:.0f} s", flush=True)


if __name__ == "__main__":
    for each in sys.argv[1:] or JOURNEYS:
        follow(each)
