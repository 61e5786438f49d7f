import os

import pytest
from click.testing import CliRunner
from hypothesis import HealthCheck, settings

import tokviz
from tokviz.cli.main import cli

pytest_plugins = ["tests.tiers"]

settings.register_profile(
    "quick", derandomize=True, deadline=None, max_examples=60, suppress_health_check=list(HealthCheck)
)
settings.register_profile("thorough", settings.get_profile("quick"), derandomize=False, max_examples=3000)
settings.load_profile(os.environ.get("HYPOTHESIS_PROFILE", "quick"))


def pytest_configure():
    for name in [name for name in os.environ if name.startswith("TOKVIZ_")]:
        del os.environ[name]
    os.environ["TRANSFORMERS_VERBOSITY"] = "error"


@pytest.fixture(scope="session")
def gpt2():
    return tokviz.load("openai-community/gpt2")


@pytest.fixture(scope="session")
def llama_url():
    """The address of a real llama-server with SmolLM2's tokenizer."""
    from tests.llama_server import running_llama, smollm_keys

    with running_llama(smollm_keys()) as url:
        yield url


@pytest.fixture
def run():
    """Run the command line in this process: `run("show", "hi")` has `.exit_code`, `.stdout` and `.stderr`."""

    def invoke(*arguments, stdin=None, **options):
        return CliRunner().invoke(cli, list(map(str, arguments)), stdin, catch_exceptions=False, **options)

    return invoke
