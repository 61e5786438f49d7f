from contextlib import ExitStack

import pytest
from tokenizers import Tokenizer, models, pre_tokenizers

from tests.mock_hub import MockHub
from tests.servers import running_server
from tests.visitor import Visitor
from tests.web import watched_app


@pytest.fixture(scope="package")
def words():
    """A tokenizer.json in which `green tea` is [1, 2]."""
    engine = Tokenizer(models.WordLevel({"[UNK]": 0, "green": 1, "tea": 2}, "[UNK]"))
    engine.pre_tokenizer = pre_tokenizers.Whitespace()
    return engine.to_str().encode()


@pytest.fixture(scope="package")
def hub():
    with MockHub() as running:
        yield running


@pytest.fixture(scope="package")
def home(tmp_path_factory):
    """The public server's Hub caches."""
    return tmp_path_factory.mktemp("home")


@pytest.fixture(scope="package")
def public(hub, home):
    """`python app.py` with a Space's variables, but on loopback."""
    space = {"SYSTEM": "spaces", "SPACE_ID": "owner/tokviz", "GRADIO_SERVER_NAME": "127.0.0.1"}
    owner = {
        "TOKVIZ_TOKENIZER": "bytes",
        "TOKVIZ_TOKEN_REPOS": "owner/listed",
        "TOKVIZ_MAX_UPLOAD_BYTES": 1_000_000,
        "TOKVIZ_MAX_DOWNLOAD_BYTES": 1_000_000,
        "TOKVIZ_MAX_SESSIONS": 20,
    }
    with running_server(command=watched_app.COMMAND, env=hub.environment(home) | space | owner) as running:
        yield running


@pytest.fixture(scope="package")
def local():
    with running_server("-t", "bytes", env={"TOKVIZ_ALLOWED_HOSTS": "lab.example"}) as running:
        yield running


@pytest.fixture
def visit():
    with ExitStack() as stack:
        yield lambda server: stack.enter_context(Visitor(server))


@pytest.fixture
def visitor(public, visit):
    return visit(public)
