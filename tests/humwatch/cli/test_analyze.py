import json
import subprocess

import numpy as np
import pytest
import soundfile

WINDOWS = 400


@pytest.fixture
def long_file(tmp_path):
    """Its results overfill a pipe, so the command cannot finish while nobody reads."""
    samples = np.random.default_rng(0).normal(0, 0.1, 8000 * WINDOWS)
    samples[8000 * 3 : 8000 * 5] = 0
    soundfile.write(tmp_path / "long.wav", samples, 8000)
    return tmp_path / "long.wav"


def started(command, *arguments):
    process = subprocess.Popen([command, "analyze", *arguments], stdout=subprocess.PIPE, stderr=subprocess.PIPE)
    assert process.stdout.readline()
    return process


def test_a_killed_run_resumes_with_the_same_output_unless_its_file_has_changed(cli, command, long_file):
    unbroken = cli("analyze", long_file, "--json")
    assert [json.loads(line)["window"] for line in unbroken.stdout.splitlines()[::2]] == list(range(WINDOWS))
    with started(command, long_file, "--json") as process:
        process.kill()
    resumed = cli("analyze", long_file, "--json")
    assert "Resuming after" in resumed.stderr
    assert resumed.stdout == unbroken.stdout

    with started(command, long_file, "--json") as process:
        process.stdout.close()
        assert process.wait(60) == 0
        assert not [line for line in process.stderr if not line.startswith((b"Analysing", b"Checking"))]
    with soundfile.SoundFile(long_file, "r+") as file:
        file.seek(8000 * 10)
        file.write(np.zeros(8000))
    changed = cli("analyze", long_file, "--json", "--summary")
    assert "Resuming" not in changed.stderr
    assert json.loads(changed.stdout)["findings"][0] == {
        "method": "vmd-mlp",
        "state": "cannot_assess",
        "label": None,
        "reason": "flat",
        "windows": 3,
        "first_time": 3.0,
    }


def test_text_names_each_file_and_sums_it_up(cli, tmp_path):
    samples = np.random.default_rng(0).normal(0, 0.1, 4000)
    soundfile.write(tmp_path / "a.wav", np.append(samples[:3000], np.zeros(1000)), 1000)
    soundfile.write(tmp_path / "b.wav", samples[:1500], 1000)
    shown = [" ".join(line.split()) for line in cli("analyze", "a.wav", "b.wav", cwd=tmp_path).stdout.splitlines()]
    assert shown[0] == "a.wav"
    assert shown[7].startswith("3 3.0 s vmd-mlp CANNOT ASSESS")
    assert shown[9:12] == [
        "Summary of a.wav: 4 windows",
        "vmd-mlp CANNOT ASSESS (flat) 1 (25.0%) first at 3.0 s",
        "vmd-mlp NO MODEL 3 (75.0%) first at 0.0 s",
    ]
    assert "Summary of b.wav: 1 window" in shown
