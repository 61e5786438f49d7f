"""`tokviz chat`: a conversation's tokens, mask and findings."""

from pathlib import Path
from typing import Any

import click

from tokviz.cli import options, output, template_options
from tokviz.cli.command import Command
from tokviz.cli.paths import InputPath
from tokviz.cli.text_input import given_text, second_text, whole_file
from tokviz.runtime.errors import InputError
from tokviz.runtime.text_files import parse_json


@click.command("chat", cls=Command)
@click.argument("file", required=False, type=InputPath())
@options.source
@click.option(
    "--against",
    metavar="FILE",
    type=InputPath(),
    help="Another conversation: count both, and find where they part. The other options apply to both.",
)
@template_options.template
@template_options.variables
@click.option("--tools", metavar="FILE", type=InputPath(), help="A JSON list of tools.")
@click.option(
    "--generation-prompt/--no-generation-prompt",
    "add_generation_prompt",
    default=None,
    help="End with the header that prompts a reply.",
)
@template_options.limit
@options.encoding
@options.as_json
@options.access
def command(
    file: Path | None,
    source: str,
    against: Path | None,
    tools: Path | None,
    encoding: str,
    as_json: bool,
    **chosen: Any,
) -> None:
    """Show a conversation as the model is fed it, with its training mask.

    FILE, or standard input, is JSON: a list of messages, an object with "messages" and perhaps "tools",
    or the body of a request to OpenAI's, Anthropic's or Ollama's API.
    The exit status is 1 if there is a warning.
    """
    from tokviz.features.chat.chat import chat
    from tokviz.features.chat.report import chat_json, chat_report

    other = second_text(against, encoding, str(file or "-") == "-") if against else None
    written = given_text(None, file, encoding)
    if written is None:
        raise InputError("There is no conversation. Name a JSON file, or pipe one in.")
    listed = parse_json(whole_file(tools, encoding), str(tools)) if tools else None
    result = chat(written, source, tools=listed, **chosen)
    if other is not None:
        from tokviz.features.show import against as comparison

        try:
            second = chat(other, source, tools=listed, **chosen)
        except InputError as error:
            raise InputError(f"--against {against}: {error}") from None
        both = comparison.against(result, second)
        if as_json:
            output.print_json(comparison.against_json(both))
        else:
            output.print_report(comparison.against_report(both))
        click.get_current_context().exit(int(result.warned or second.warned))
    if as_json:
        output.print_json(chat_json(result))
    else:
        output.print_report(chat_report(result))
    click.get_current_context().exit(int(result.warned))
