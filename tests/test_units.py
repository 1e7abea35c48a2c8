import pytest

from tvmbisect.util.units import count, parse_duration, parse_size, show_duration, show_size


@pytest.mark.parametrize(
    ("text", "seconds"),
    [
        ("90", 90),
        ("0.5", 0.5),
        ("10m", 600),
        (" 1H30M ", 5400),
        ("1.5 hours", 5400),
        ("2 days 1 min 5 sec", 172865),
    ],
)
def test_durations(text, seconds):
    assert parse_duration(text) == seconds


@pytest.mark.parametrize("text", ["", "0", "0m", "-5", "5ms", "1h30", "1,5h", "1.2.3", "inf"])
def test_what_is_not_a_duration(text):
    with pytest.raises(ValueError, match="not a duration"):
        parse_duration(text)


@pytest.mark.parametrize(
    ("text", "size"),
    [("100", 100), ("7B", 7), ("1.5k", 1536), ("512M", 2**29), ("2 GB", 2**31), ("1TiB", 2**40)],
)
def test_sizes(text, size):
    assert parse_size(text) == size


@pytest.mark.parametrize("text", ["", "G", "-1G", "1,5G", "1X", "lots"])
def test_what_is_not_a_size(text):
    with pytest.raises(ValueError, match="not a size"):
        parse_size(text)


@pytest.mark.parametrize(
    ("seconds", "text"),
    [(0, "0.0s"), (9.5, "9.5s"), (42, "42s"), (59.6, "1m00s"), (65, "1m05s"), (3599.9, "1h00m")],
)
def test_durations_are_shown(seconds, text):
    assert show_duration(seconds) == text


@pytest.mark.parametrize(
    ("size", "text"),
    [(0, "0B"), (1023, "1023B"), (1024, "1.0K"), (1.5 * 2**30, "1.5G"), (2**50, "1024.0T")],
)
def test_sizes_are_shown(size, text):
    assert show_size(size) == text


def test_counts():
    assert [count(n, "commit") for n in (0, 1, 1400)] == ["0 commits", "1 commit", "1,400 commits"]
