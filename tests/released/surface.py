"""What programs may rely on, one fact a line.

`python -m tests.released.surface` prints, for a release, those whose names all stand in the docs.
"""

import contextlib
import dataclasses
import inspect
import json
import re
import tempfile
from collections.abc import Sequence
from pathlib import Path

import click
from click.testing import CliRunner

import tokviz
from tokviz.cli.main import cli

TRAINED = Path(__file__).with_name("ad04522") / "models"
BPE, LOSSY, MISSING = str(TRAINED / "byte-bpe"), str(TRAINED / "wordpiece"), "./missing"
NAME = re.compile(r"[A-Za-z_]\w*")
TEXT = "Green tea, the café 🍵"
TEMPLATE = "{% for m in messages %}<bos>{{ m.role }}\n{{ m.content }}<eos>{% endfor %}"
MESSAGES = [{"role": "user", "content": "Tea? <eos>"}, {"role": "assistant", "content": "Yes."}]
FILES = {
    "tea.txt": f"{TEXT}\nthe tea and the pot\n",
    "chat.json": json.dumps(MESSAGES),
    "rows.jsonl": json.dumps({"messages": MESSAGES}) + "\n{\n",
}
COMMANDS = {
    "show": [TEXT, "-t", LOSSY],
    "info": ["-t", LOSSY],
    "decode": ["5", "-100", "6", "-t", BPE],
    "explain": [TEXT, "-t", BPE],
    "vocab": ["--variants", "tea", "-t", BPE],
    "compare": [TEXT, "-t", BPE, "-t", LOSSY, "-t", MISSING],
    "check": [TEXT, "-t", LOSSY, "-t", MISSING],
    "diff": ["tea.txt", "-t", BPE, "-t", LOSSY],
    "languages": ["-t", "bytes", "-t", MISSING],
    "chat": ["chat.json", "-t", BPE, "--template", TEMPLATE],
    "count": ["tea.txt", "-t", BPE, "--limit", "9"],
    "dataset": ["rows.jsonl", "-t", BPE, "--template", TEMPLATE, "--limit", "9"],
    "train": ["tea.txt", "--sweep", "262,264", "-t", "bytes", "--out", "by-command"],
}


def results():
    tokenizer = tokviz.load(LOSSY)
    return {
        "details": tokenizer.details,
        "token": tokenizer.encode(TEXT)[0],
        "loss": tokenizer.encode(TEXT).losses[0],
        "decode": tokviz.decode(BPE, "[5, -100, 6]"),
        "explain": tokviz.explain(BPE, TEXT),
        "vocab": tokviz.vocab(BPE, "tea"),
        "compare": tokviz.compare([BPE, LOSSY, MISSING], TEXT),
        "check": tokviz.check([LOSSY, MISSING], TEXT),
        "diff": tokviz.diff(BPE, LOSSY, "tea.txt"),
        "languages": tokviz.languages(["bytes", MISSING]),
        "chat": tokviz.chat(MESSAGES, BPE, template=TEMPLATE),
        "count": tokviz.count("tea.txt", BPE, limit=9),
        "dataset": tokviz.dataset("rows.jsonl", BPE, template=TEMPLATE),
        "train": tokviz.train("tea.txt", sweep=[262, 264], tokenizers="bytes", out="by-function"),
    }


def surface():
    facts = [*names(), *flags()]
    with tempfile.TemporaryDirectory() as folder, contextlib.chdir(folder):
        for name, text in FILES.items():
            Path(name).write_text(text, "utf-8")
        for name, arguments in COMMANDS.items():
            ran = CliRunner().invoke(cli, [name, "--json", *arguments], catch_exceptions=False)
            facts += [f"status {name} {ran.exit_code}", *keys(f"json {name} ", json.loads(ran.stdout))]
        for name, result in results().items():
            facts += attributes(f"result {name}", result)
    return set(facts)


def names():
    for name in tokviz.__all__:
        found = getattr(tokviz, name)
        yield f"name {name}"
        if inspect.isfunction(found):
            yield from parameters(name, found)
    for method in ("encode", "encode_batch", "decode"):
        yield from parameters(f"Tokenizer.{method}", getattr(tokviz.Tokenizer, method))
    yield from (f"attribute Tokens.{name}" for name in dir(tokviz.load("bytes").encode("")) if name[0] != "_")


def parameters(name, function):
    for place, each in enumerate(inspect.signature(function).parameters.values()):
        yield f"keyword {name} {each.name}"
        if each.kind == each.POSITIONAL_OR_KEYWORD:
            yield f"position {name} {place} {each.name}"


def flags():
    context = click.Context(cli)
    for name in cli.list_commands(context):
        for each in cli.get_command(context, name).params:
            if isinstance(each, click.Argument):
                yield f"argument {name} {'many' if each.nargs < 0 else 'one'}"
            else:
                takes = "nothing" if each.is_flag else "a value"
                yield from (f"flag {name} {flag} takes {takes}" for flag in each.opts + each.secondary_opts)


def keys(path, value):
    if isinstance(value, dict):
        for key, each in value.items():
            yield from keys(f"{path}.{'N' if key.isdigit() else key}", each)
    elif isinstance(value, list):
        for each in value:
            yield from keys(f"{path}[]", each)
    yield path


def attributes(path, value):
    if dataclasses.is_dataclass(value) or hasattr(value, "_fields"):
        own = getattr(value, "_fields", None) or [each.name for each in dataclasses.fields(value)]
        derived = [name for name, each in vars(type(value)).items() if isinstance(each, property)]
        for name in [*own, *derived]:
            yield f"{path}.{name}"
            if name != "steps":  # A recipe's definition is no part of a result.
                yield from attributes(f"{path}.{name}", getattr(value, name))
    elif isinstance(value, Sequence) and not isinstance(value, str | bytes):
        for each in value:
            yield from attributes(f"{path}[]", each)


def documented(facts):
    """The facts in which every name stands in a code span or a code block of the docs."""
    checkout = Path(tokviz.__file__).parent.parent
    pages = [checkout / "README.md", *checkout.glob("docs/*.md")]
    code = [span for page in pages for span in re.findall(r"(?s)```.*?```|`.*?`", page.read_text("utf-8"))]
    shown = {"N", *NAME.findall(" ".join(code))}
    return [
        fact
        for fact in facts
        if fact.startswith(("flag", "argument", "status")) or shown.issuperset(NAME.findall(fact)[1:])
    ]


if __name__ == "__main__":
    print(*sorted(documented(surface())), sep="\n")
