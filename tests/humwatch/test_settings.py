import contextlib
import os

import pytest
from hypothesis import given, settings
from hypothesis import strategies as st

from humwatch.daq.errors import InputError
from humwatch.settings import Settings, load_fleet, load_settings

SITE = 'profile = "Power"\n[acquisition]\nmains_hz = 60\n[monitor]\nname = "Süd"\nmodels = ["m/a.model"]\n'


def saved(tmp_path, text, encoding="utf-8"):
    (tmp_path / "site.toml").write_bytes(text.encode(encoding))
    return str(tmp_path / "site.toml")


@pytest.mark.parametrize("text", [SITE, "\ufeff" + SITE.replace("\n", "\r\n"), SITE.replace("60", '"60"')])
def test_a_file_lies_over_its_profile_and_its_paths_lie_beside_it(tmp_path, text):
    settings = load_settings(saved(tmp_path, text))
    assert (settings.acquisition.mains_hz, settings.acquisition.rate_hz, settings.monitor.name) == (60, 10_000, "Süd")
    assert settings.monitor.models == (tmp_path / "m" / "a.model",)


@pytest.mark.parametrize(
    ("text", "words"),
    [
        (SITE.replace("m/a", "C:\\Users\\a"), "single quotes"),
        (SITE.replace("m/a", "C:\\data\\a"), "single quotes"),
        (SITE + "modles = []", "monitor.modles is not a setting"),
        (SITE.replace("60", "55"), "acquisition.mains_hz is 55"),
        (SITE + "[alarms]\ngross_level_g = nan", "alarms.gross_level_g is nan"),
        (SITE + "name = 'twice'\n", "line 7"),
        ("a = " + "[" * 5000, "not TOML"),
        ("#" * 1_000_001, "too large"),
    ],
    ids=["escape", "backslash", "typo", "value", "nan", "twice", "nesting", "size"],
)
def test_a_mistake_is_named(tmp_path, text, words):
    with pytest.raises(InputError, match=words):
        load_settings(saved(tmp_path, text))


@pytest.mark.parametrize(
    ("second", "words"), [("t1", "two assets have name"), ("../up", "assets.2.name"), ("T1.", "assets.2.name")]
)
def test_each_asset_of_a_fleet_gets_a_folder_of_its_own(tmp_path, second, words):
    assets = [f'[[assets]]\nname = "{name}"\nconnect = "127.0.0.1:{n}"\n' for n, name in enumerate(("T1", second))]
    saved(tmp_path, "".join(assets))
    with pytest.raises(InputError, match=words):
        load_fleet(tmp_path / "site.toml")


def test_a_password_is_not_repeated_in_a_message(tmp_path):
    with pytest.raises(InputError, match=r"outputs\.mqtt") as refusal:
        load_settings(saved(tmp_path, SITE + '[outputs]\nmqtt = "mqtts://me:secret@broker"'))
    assert "secret" not in str(refusal.value)


KEYS = ["profile", *Settings.model_fields, "acquisition.mains_hz", "acquisition.channels", "monitor.models"]
VALUES = ["1", "-1", "inf", '"x"', '"bench"', "true", "[]", "[1]", '["~nobody/x"]', "{}", "[{}]", "2027-01-01"]


@settings(max_examples=200)
@given(st.dictionaries(st.sampled_from(KEYS), st.sampled_from(VALUES), max_size=2))
def test_any_value_under_any_key_gives_settings_or_a_refusal(tmp_path_factory, changes):
    text = "".join(f"{key} = {value}\n" for key, value in ({"profile": '"bench"'} | changes).items())
    with contextlib.suppress(InputError):
        assert load_settings(saved(tmp_path_factory.getbasetemp(), text)).acquisition.rate_hz == 6000


def test_a_name_that_the_terminal_cannot_spell_is_escaped(cli, tmp_path):
    (tmp_path / "a.csv").write_text("Süd,b\n" + "0.1,0.2\n0.2,0.1\n" * 50, encoding="utf-8")
    done = cli("info", tmp_path / "a.csv", "--rate", 100, env=os.environ | {"PYTHONIOENCODING": "ascii"})
    assert "S\\xfcd" in done.stdout


@pytest.mark.parametrize(
    ("classes", "with_turns"),
    [
        ("normal = {}\n5 = { core_loosening = 0.5 }", {"normal": 0, "5": 0}),
        ("5 = { core_loosening = 0.5 }", {"0": 0, "5": 0}),
        ("loose = { core_loosening = 0.5 }", {str(turns): turns for turns in range(0, 35, 5)} | {"loose": 0}),
    ],
)
def test_classes_of_another_fault_inherit_no_shorted_turns(tmp_path, classes, with_turns):
    conditions = "[bench]\nconditions = [{ label = 0 }, { label = 5 }]"
    (tmp_path / "own.toml").write_text(f'profile = "bench"\n{conditions}\n[simulator.classes]\n{classes}')
    settings = load_settings(str(tmp_path / "own.toml"))
    assert {label: its.get("shorted_turns", 0) for label, its in settings.simulator.classes.items()} == with_turns
    assert (settings.bench.severity_unit, load_settings("bench").bench.severity_unit) == ("", "turns")
