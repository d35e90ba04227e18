from contextlib import closing

import pytest
from line.made import EU, add_results, json_lines, open_ledger

from pomograde.core.errors import PomogradeError
from pomograde.line.workers import Pictures
from pomograde.store import FRUIT_PICTURE, LotInfo, Store

PICTURES = Pictures(bytes(40_000), bytes(60_000))


def sequences(out):
    return [message["sequence"] for message in json_lines(out / "results.jsonl")]


@pytest.mark.parametrize("kept_bytes", [0, 50, 1000, None])
def test_a_camera_goes_on_with_its_lot_and_mends_a_torn_file(tmp_path, kept_bytes):
    with open_ledger(tmp_path) as ledger:
        add_results(ledger, 5)
    path = tmp_path / "results.jsonl"
    path.write_bytes(path.read_bytes()[:kept_bytes])
    with open_ledger(tmp_path) as ledger:
        add_results(ledger, 2)
        assert len(list(ledger.lot.fruit())) == 7
    assert sequences(tmp_path) == [1, 2, 3, 4, 5, 6, 7]


def test_what_a_broker_has_not_had_waits_for_the_next_run(tmp_path):
    with open_ledger(tmp_path) as ledger:
        add_results(ledger, 5)
        assert ledger.published == 5
        ledger.note_published(3)
    with open_ledger(tmp_path) as ledger, closing(ledger.outbox(ledger.published)) as outbox:
        add_results(ledger, 1)
        assert [letter.sequence for letter in outbox.peek(10)] == [4, 5, 6]


def test_a_recording_replaces_the_last_one(tmp_path):
    for count in (5, 2):
        with open_ledger(tmp_path, recorded=True) as ledger, closing(ledger.outbox(0)) as outbox:
            add_results(ledger, count, PICTURES)
            assert len(outbox.peek(10)) == count
    assert sequences(tmp_path) == [1, 2]
    assert len(list((tmp_path / "rejects").iterdir())) == 2


@pytest.mark.parametrize("other", [{"recorded": True}, {"provenance": {"variety": "Gala"}}])
def test_a_live_lot_is_never_replaced(tmp_path, other):
    with open_ledger(tmp_path) as ledger:
        add_results(ledger, 3)
    with pytest.raises(PomogradeError, match="another lot"):
        open_ledger(tmp_path, **other)
    assert sequences(tmp_path) == [1, 2, 3]


def test_other_files_and_lots_are_not_replaced(tmp_path):
    (tmp_path / "results.jsonl").write_text("mine")
    with pytest.raises(PomogradeError, match="in the way"):
        open_ledger(tmp_path, recorded=True)
    assert (tmp_path / "results.jsonl").read_text() == "mine"
    with Store(tmp_path / "graded") as store:
        store.open_lot(LotInfo(source="grade"), EU)
    with pytest.raises(PomogradeError, match="another lot"):
        open_ledger(tmp_path / "graded", recorded=True)


def test_the_newest_pictures_are_kept_within_the_limit_across_runs(tmp_path):
    for _ in range(2):
        with open_ledger(tmp_path, rejects_mb=0.35) as ledger:
            add_results(ledger, 2, PICTURES)
            stored = list(ledger.lot.blob_sizes(FRUIT_PICTURE))
    assert stored == ["fruit-2", "fruit-3", "fruit-4"]
    assert sorted(path.stem for path in (tmp_path / "rejects").iterdir()) == stored
