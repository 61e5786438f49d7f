import os

import pytest
from huggingface_hub import constants

from tokviz.runtime import store
from tokviz.runtime.settings import Settings
from tokviz.runtime.trust import caller

PUBLIC = Settings(public=True, max_disk_bytes=400_000)


@pytest.fixture(autouse=True)
def empty_store(tmp_path, monkeypatch):
    monkeypatch.setattr(constants, "HF_ASSETS_CACHE", str(tmp_path))
    before = caller.set("")
    with store.temporary_entries():
        yield
    caller.reset(before)


def put(address, size, lasting=False, settings=PUBLIC):
    caller.set(address)
    with store.new_entry(settings, size, lasting) as entry:
        (entry / "file").write_bytes(bytes(size))
    return entry


def test_both_kinds_of_entry_count_toward_one_share_and_one_limit():
    put("a", 60_000, lasting=True)
    with pytest.raises(store.NoRoom, match="your 100 KB"):
        put("a", 60_000)
    for address in "bcd":
        put(address, 100_000)
    with pytest.raises(store.NoRoom, match="the server's 400 KB"):
        put("e", 60_000, lasting=True)


def test_locally_the_whole_disk_is_the_callers():
    assert put("a", 400_000, settings=Settings(max_disk_bytes=400_000)).exists()


def test_room_is_kept_for_an_entry_until_it_is_filled_and_freed_if_that_fails():
    caller.set("a")
    with pytest.raises(TimeoutError), store.new_entry(PUBLIC, 100_000) as entry:
        with pytest.raises(store.NoRoom):
            put("a", 1)
        raise TimeoutError
    assert not entry.exists()
    assert put("a", 100_000).exists()


@pytest.mark.parametrize("lasting", [False, True])
def test_an_expired_entry_goes_and_frees_its_share(lasting):
    old, current = put("a", 100_000, lasting), put("b", 1, lasting)
    os.utime(old, (0, 0))
    put("a", 100_000)
    assert (old.exists(), current.exists()) == (False, True)


def test_it_goes_on_after_the_system_has_removed_its_temporary_folder():
    store.remove(put("a", 1).parent)
    store.remove_expired(PUBLIC)
    assert put("a", 1).exists()


def test_an_entry_leaves_its_owners_share_only_while_its_successor_is_written():
    old = put("a", 60_000)
    with store.outside_share([old]):
        store.remove(put("a", 60_000))
    assert old.exists()
    with pytest.raises(store.NoRoom):
        put("a", 60_000)
