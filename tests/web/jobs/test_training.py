import zipfile
from dataclasses import replace
from pathlib import Path
from types import SimpleNamespace

import pytest

from tests.features.train.corpora import contents, saved
from tokviz.features.train.folder import write_folder
from tokviz.features.train.plan import TrainOptions
from tokviz.loading.access import Access
from tokviz.runtime import store
from tokviz.runtime.errors import InputError
from tokviz.runtime.settings import Settings
from tokviz.web.jobs.job import NeedsConfirming
from tokviz.web.tabs.train import run_training


class JobInThisProcess:
    def run(self, function, *args, **keywords):
        return function(*args, **keywords, report=self.report)

    def report(self, *progress):
        pass

    def commit(self):
        pass

    def name_result(self, tokenizers, texts, downloads, saved):
        self.name, (self.archive,) = saved, downloads.values()


@pytest.fixture
def site(tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    settings = Settings.resolve(models=Path("models"), public=False)
    with store.temporary_entries():
        yield SimpleNamespace(settings=settings, access=Access(settings), label=str)


def train(site, name=None, replaces=None):
    job = JobInThisProcess()
    job.html, job.source = run_training(site, job, "tea", TrainOptions("chars", name=name), replaces)
    return job


def take(name):
    saved(Path("models", name, "tokenizer.json"), "theirs")


def is_theirs(name):
    return Path("models", name, "tokenizer.json").read_bytes() == b"theirs"


def test_a_name_in_use_is_replaced_once_that_is_confirmed(site):
    take("mine")
    with pytest.raises(NeedsConfirming, match="already exists") as refusal:
        train(site, "mine")
    assert is_theirs("mine")
    assert "It replaced" in train(site, "mine", refusal.value.subject).html
    assert not is_theirs("mine")


@pytest.mark.parametrize(("name", "replaces"), [(None, "mine"), ("other", "mine"), (None, "pasted-chars")])
def test_a_confirmation_holds_for_no_other_name(site, name, replaces):
    for each in ("mine", "other", "pasted-chars"):
        take(each)
    before = contents(Path("models"))
    with pytest.raises(InputError, match="nothing was replaced"):
        train(site, name, replaces)
    assert contents(Path("models")) == before


def test_a_caller_without_the_key_is_told_of_it_gets_no_offer_and_cannot_insist(site):
    site.settings = replace(site.settings, guest=True)
    site.access = Access(site.settings)
    take("mine")
    with pytest.raises(InputError, match=r"already exists.*\?key=") as refusal:
        train(site, "mine")
    assert not isinstance(refusal.value, NeedsConfirming)
    with pytest.raises(InputError, match="replac"):
        train(site, "mine", "mine")
    assert is_theirs("mine")
    assert train(site, "new").source == "new"


def test_replacing_is_not_offered_for_more_than_a_tokenizer(site):
    take("mine")
    saved(Path("models/mine/model.safetensors"), "weights")
    with pytest.raises(InputError, match="never replaced") as refusal:
        train(site, "mine")
    assert not isinstance(refusal.value, NeedsConfirming)


@pytest.mark.parametrize(("name", "wanted"), [(None, "pasted-chars"), ("mine", "mine")])
def test_a_training_whose_name_is_taken_at_the_last_moment_gets_the_next(site, monkeypatch, name, wanted):
    def overtaken(folder, *arguments):
        if folder == Path("models", wanted):
            take(wanted)
        write_folder(folder, *arguments)

    monkeypatch.setattr("tokviz.features.train.folder.write_folder", overtaken)
    job = train(site, name)
    assert is_theirs(wanted)
    assert job.name == job.source == f"{wanted}-2"
    assert ("was taken in the meantime" in job.html) == bool(name)
    with zipfile.ZipFile(job.archive) as archive:
        packed = archive.read(f"{job.name}/tokenizer.json")
    assert packed == Path("models", job.name, "tokenizer.json").read_bytes()


def test_the_report_opens_the_new_tokenizer_although_a_folder_has_its_name(site):
    Path("mine").mkdir()
    job = train(site, "mine")
    assert (job.name, job.source) == ("mine", "models:mine")
    assert "tokenizer=models%3Amine" in job.html
