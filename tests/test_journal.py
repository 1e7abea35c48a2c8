from concurrent.futures import ThreadPoolExecutor

import pytest

from tvmbisect.errors import BadInput
from tvmbisect.util.journal import FORMAT, Journal

ENTRIES = [{"commit": "abc", "log": "caf\u00e9\n\u2028"}, {}, {"seconds": [1.5, None]}]


@pytest.fixture
def journal(tmp_path):
    journal = Journal(tmp_path / "journal.jsonl")
    for entry in ENTRIES:
        journal.append(entry)
    return journal


def test_entries_come_back_in_order(journal):
    assert journal.read() == ENTRIES


def test_a_journal_never_written_is_empty(tmp_path):
    assert Journal(tmp_path / "absent").read() == []


def test_a_crash_at_any_byte_loses_only_the_entry_being_written(journal):
    data = journal.path.read_bytes()
    for size in range(len(data)):
        journal.path.write_bytes(data[:size])
        whole = ENTRIES[: data[: size + 1].count(b"\n")]  # a line is whole without its end
        assert journal.read() == whole
        journal.append({"resumed": True})
        assert journal.read() == [*whole, {"resumed": True}]


@pytest.mark.parametrize("line", [b"\0" * 40, b"\xff\xfe{", b"[]", b"null", b'{"entry": {}}', b""])
def test_a_foreign_line_is_passed_over(journal, line):
    journal.path.write_bytes(journal.path.read_bytes().replace(b"\n", b"\n" + line + b"\n", 1))
    assert journal.read() == ENTRIES


def test_a_damaged_entry_is_dropped_even_if_it_still_parses(journal):
    journal.path.write_bytes(journal.path.read_bytes().replace(b"abc", b"abd"))
    assert journal.read() == ENTRIES[1:]


def test_concurrent_appenders_lose_and_mix_nothing(journal):
    def append_ten(writer):
        for number in range(10):
            Journal(journal.path).append({"writer": writer, "number": number, "log": "x" * 20_000})

    with ThreadPoolExecutor(4) as pool:
        list(pool.map(append_ten, range(4)))
    entries = journal.read()
    for writer in range(4):
        assert [e["number"] for e in entries if e.get("writer") == writer] == list(range(10))


def test_a_newer_format_is_refused(journal):
    text = journal.path.read_text()
    journal.path.write_text(text.replace(f'"format": {FORMAT}', f'"format": {FORMAT + 1}'))
    with pytest.raises(BadInput, match="newer tvmbisect"):
        journal.read()
