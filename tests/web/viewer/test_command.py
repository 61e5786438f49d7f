import json
import shlex

import pytest

from tests.web.viewer.test_routes import REQUEST
from tokviz.loading.access import Access
from tokviz.loading.uploads import store_upload
from tokviz.runtime.settings import Settings
from tokviz.web.viewer import routes


@pytest.fixture
def file(tmp_path, monkeypatch, words):
    monkeypatch.setattr("huggingface_hub.constants.HF_ASSETS_CACHE", str(tmp_path / "assets"))
    (tmp_path / "words.json").write_bytes(words)
    return tmp_path / "words.json"


def command_for(source, access):
    return routes.command(access, REQUEST | {"sources": [source], "content": "green tea"})["command"]


def ids_from(run, line):
    _, name, *arguments = shlex.split(line, comments=True)
    return json.loads(run(name, "--json", *arguments).stdout)["ids"]


def test_a_local_servers_command_opens_its_uploads_and_its_models(run, file):
    access = Access(Settings.resolve(models=file.parent))
    for source in (store_upload([("tokenizer.json", file)], access).source, file.name):
        assert ids_from(run, command_for(source, access)) == [1, 2]


def test_the_command_opens_the_listed_entry_beside_a_folder_of_its_name(run, file, monkeypatch):
    (file.parent / "work" / file.name).mkdir(parents=True)
    monkeypatch.chdir(file.parent / "work")
    access = Access(Settings.resolve(models=file.parent))
    (source,) = [each for _, each in routes.choices(access, {"own": []})["choices"] if file.name in each]
    assert ids_from(run, command_for(source, access)) == [1, 2]


def test_a_public_servers_command_asks_for_the_visitors_own_copy(run, file):
    access = Access(Settings.resolve(public=True, models=file.parent))
    upload = store_upload([("tokenizer.json", file)], access).source
    for source, called in ((upload, "'tokenizer.json (upload "), (file.name, file.name)):
        line = command_for(source, access)
        assert f"# For PATH, give your copy of {called}" in line
        assert upload not in line and str(file.parent) not in line
        assert ids_from(run, line.replace("PATH", shlex.quote(str(file)), 1)) == [1, 2]
    assert command_for("bytes", access) == "tokviz show -t bytes 'green tea'"
