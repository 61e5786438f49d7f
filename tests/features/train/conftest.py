import pytest

from tests.features.train.corpora import english, saved


@pytest.fixture(autouse=True)
def in_an_empty_folder(tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)


@pytest.fixture(scope="session")
def corpus(tmp_path_factory):
    return saved(tmp_path_factory.mktemp("corpus") / "tea.txt", english(1000))
