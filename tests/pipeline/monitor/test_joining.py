from humwatch.daq.errors import InputError
from humwatch.daq.folder import DataFolder
from humwatch.pipeline.monitor.alarms.settings import AlarmSettings
from humwatch.pipeline.monitor.worker.joining import Joining
from humwatch.pipeline.monitor.worker.live import LiveMode


def test_a_model_that_cannot_be_trained_says_why(tmp_path, eventually):
    def train():
        raise InputError("Too few windows.")

    mode, window = Joining(LiveMode(DataFolder(tmp_path), [], AlarmSettings()), "spectral", train), object()

    def verdict():
        return mode.instructions_for(window).methods[-1].judge(window, None)

    assert verdict().reason == "starting"
    eventually(lambda: verdict().reason == "error")
    assert verdict().message.endswith("Too few windows.")
    assert mode.instructions_for(None).setup.armed == ()
