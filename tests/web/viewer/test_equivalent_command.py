import json
import shlex
import subprocess
import sys

import pytest

from tokviz.web.viewer.answers import equivalent_command
from tokviz.web.viewer.drawing import DrawRequest

CHAT = '[{"role": "user", "content": "it\'s\\n100%"}]'


def command_for(*request, **switches):
    return equivalent_command(DrawRequest(*request, **switches))


def test_the_command_for_ids_decodes_them(run):
    _, *arguments = shlex.split(command_for(["bytes"], "ids", "[108, 109]"))
    assert run(*arguments).stdout.strip() == "hi"


@pytest.mark.network
def test_the_command_for_several_tokenizers_compares_them_with_the_same_switches(run):
    line = command_for(["bytes", "openai-community/gpt2"], "text", "-<|endoftext|>", False, False)
    _, name, *arguments = shlex.split(line)
    assert [row["count"] for row in json.loads(run(name, "--json", *arguments).stdout)] == [14, 8]


def test_the_command_for_a_text_has_its_limit(run):
    statuses = [
        run(*shlex.split(command_for(["bytes"], "text", "tea", limit=n))[1:]).exit_code for n in (2, 9)
    ]
    assert statuses == [1, 0]


@pytest.mark.network
def test_the_command_for_a_chat_pipes_it_in(run):
    words = shlex.split(command_for(["HuggingFaceTB/SmolLM2-135M-Instruct"], "chat", CHAT, limit=99))
    assert words[:5] == ["printf", "%s", CHAT, "|", "tokviz"]
    assert "it's\n100%" in json.loads(run(*words[5:], "--json", stdin=CHAT).stdout)["text"]


def test_text_that_a_terminal_would_obey_is_named_as_a_file():
    assert command_for(["bytes"], "text", "a\x1b[2J").startswith("tokviz show -t bytes -f text.txt")


def test_the_command_for_a_pair_gives_both_texts(run):
    line = command_for(["bytes", "other"], "text", "-a", False, second="-'", as_pair=True)
    _, name, *arguments = shlex.split(line)
    assert json.loads(run(name, "--json", *arguments).stdout)["type_ids"] == [0, 0, 1, 1]


@pytest.mark.slow
@pytest.mark.parametrize(("mode", "shared"), [("text", 2), ("chat", 1)])
def test_the_command_for_two_prompts_runs_in_a_shell(mode, shared):
    first, second = (
        text
        if mode == "text"
        else json.dumps(
            {"messages": [{"role": "user", "content": text}], "template": "{{ messages[0].content }}"}
        )
        for text in ("a", "a'%s\n")
    )
    line = command_for(["bytes"], mode, first, second=second)
    script = f'tokviz() {{ {shlex.quote(sys.executable)} -m tokviz "$@" --json; }}; {line}'
    printed = json.loads(subprocess.run(["bash", "-c", script], capture_output=True, check=False).stdout)
    assert (printed["shared_prefix"], printed["against"]["characters"]) == (shared, 5)


def test_a_long_second_text_is_named_as_a_file():
    line = command_for(["bytes"], "text", "a", second="b" * 5_000, as_pair=True)
    assert line.startswith("tokviz show -t bytes --pair-file second-text.txt a  # Save the second text")
