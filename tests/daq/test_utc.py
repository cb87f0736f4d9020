from humwatch.daq.utc import utc_moment


def test_dates_that_windows_refuses():
    assert utc_moment(1e11).isoformat() == "5138-11-16T09:46:40+00:00"
    assert utc_moment(-1e9 + 0.25).isoformat() == "1938-04-24T22:13:20.250000+00:00"
