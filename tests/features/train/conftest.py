import pytest

from tests.features.train.corpora import english, saved
from tokviz.runtime.workers import pool


@pytest.fixture(autouse=True)
def in_an_empty_folder(tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)


@pytest.fixture(scope="session")
def corpus(tmp_path_factory):
    return saved(tmp_path_factory.mktemp("corpus") / "tea.txt", english(1000))


@pytest.fixture
def real_worker():
    """Asks for the trainer's own process, which costs most of a small training's time."""


@pytest.fixture(autouse=True)
def trainer_in_this_process(request, monkeypatch):
    run = pool.run

    def run_trainer_here(budget, job, *args, **keywords):
        return job(*args, **keywords) if budget.name == "jobs" else run(budget, job, *args, **keywords)

    if "real_worker" not in request.fixturenames:
        monkeypatch.setattr(pool, "run", run_trainer_here)
