"""The store of uploads: whom it serves, and what it lets go of."""

import weakref

import numpy as np
import pytest

from cv_engine import Ambiguity
from cv_engine.study.uploads import Upload, by_name
from pages.server import cookie, store
from pages.server.file_links import NO_FILE, FileLink
from pages.server.store import FileGone, Store
from tests.dashboard.driving import csv, returns_table

HOUR = 3600


class Clock:
    now = 0.0

    def __call__(self):
        return self.now


def noise(megabytes, seed):
    """A file that compression cannot shrink."""
    return Upload({f"{seed}.bin": np.random.default_rng(seed).bytes(int(megabytes * 10**6))})


def names(held, browser):
    return sorted(kept.name for kept in held.files_of(browser))


def test_a_file_reaches_only_its_own_browser(monkeypatch):
    monkeypatch.setattr(store, "STORE", Store())
    kept = store.STORE.keep("mine", Upload({"a.csv": csv(returns_table())}))
    chosen = {"file": str(kept.link)}
    assert store.dataset_for({cookie.NAME: "mine"}, chosen).name == "a.csv"
    assert store.dataset_for({cookie.NAME: "mine"}, chosen | {"source": "noise"}) is None
    for cookies in {cookie.NAME: "theirs"}, {}:
        with pytest.raises(FileGone):
            store.dataset_for(cookies, chosen)


def test_large_idle_files_go_first_and_the_rest_fit():
    clock = Clock()
    held = Store(max_bytes=3_000_000, clock=clock)
    held.keep("student", noise(0.01, seed=1))
    clock.now = 60
    held.keep("researcher", noise(2, seed=2))
    clock.now = 120
    held.keep("researcher", noise(2, seed=3))
    assert names(held, "student") == ["1.bin"]
    assert names(held, "researcher") == ["3.bin"]


def test_the_newest_file_stays_whatever_its_size():
    held = Store(max_bytes=1000)
    held.keep("mine", noise(0.1, seed=1))
    held.keep("mine", noise(0.1, seed=2))
    assert names(held, "mine") == ["2.bin"]


def test_a_file_ages_from_its_last_use():
    clock = Clock()
    held = Store(clock=clock)
    used, _ = (held.keep("mine", noise(0.01, seed)) for seed in (1, 2))
    clock.now = 23 * HOUR
    held.find("mine", used.link.id)
    clock.now = 25 * HOUR
    held.tidy()
    assert names(held, "mine") == ["1.bin"]


@pytest.mark.parametrize("how", ["forgotten", "idle"])
def test_the_table_and_its_results_are_let_go(how):
    clock, content = Clock(), csv(returns_table(2000))
    held = Store(clock=clock)
    kept = held.keep("mine", Upload({"a.csv": content}))
    data = kept.read(kept.link)
    table, result = weakref.ref(data.table), weakref.ref(data.window())
    del data
    assert table() is not None
    assert result() is not None
    if how == "forgotten":
        held.forget("mine", kept.link.id)
    else:
        clock.now = HOUR
        held.tidy()
        assert kept.size < len(content) / 2
    assert table() is None
    assert result() is None
    assert kept.read(kept.link).returns.shape == (2000, 6)


def test_a_question_is_asked_again_whole():
    kept = Store().keep("mine", Upload({"a.csv": b"date,return\n2024-01-02,0.01\n2024-01-03,-0.02\n2024-01-03,0.01"}))
    for _ in range(2):
        with pytest.raises(Ambiguity) as asked:
            kept.read(kept.link)
        assert asked.value.option == "duplicates"
    assert not kept.was_read


def test_two_readings_of_a_file_share_no_results():
    kept = Store().keep("mine", Upload({"a.csv": csv(returns_table())}))
    plain, percent = (kept.read(FileLink(kept.link.id, {"percent": each})) for each in (False, True))
    assert np.allclose(plain.series("v0"), 100 * percent.series("v0"))


def test_the_id_follows_the_content():
    first, second = csv(returns_table(seed=1)), csv(returns_table(seed=2))
    assert Upload({"a.csv": first}).identity == Upload({"a (1).csv": first}).identity
    assert Upload({"a.csv": first}).identity != Upload({"a.csv": second}).identity
    assert Upload({"a": first, "b": second}).identity == Upload({"b": second, "a": first}).identity
    assert Upload({"a": first, "b": second}).identity != Upload({"b": first, "a": second}).identity


def test_files_of_one_name_are_all_kept():
    files = by_name([("run.csv", b"1"), ("run.csv", b"2"), ("run.csv", b"3")])
    assert files == {"run.csv": b"1", "run (2).csv": b"2", "run (3).csv": b"3"}


def test_a_link_carries_its_reading_and_a_damaged_one_names_no_file():
    link = FileLink("0123456789ab", {"capital": 5000.0, "roles": {"基准 <b>": "benchmark"}, "percent": False})
    assert FileLink.parse(str(link)) == link
    for damaged in str(link)[:-12], f"{link.id}.", f"{link.id}.é", str(FileLink(link.id, {"source": "a.csv"})):
        assert FileLink.parse(damaged) == NO_FILE
