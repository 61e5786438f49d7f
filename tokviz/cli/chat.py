"""`tokviz chat`: a conversation's tokens, mask and findings."""

from pathlib import Path
from typing import TYPE_CHECKING, Any

import click

from tokviz.cli import options, output, template_options
from tokviz.cli.command import Command
from tokviz.cli.paths import InputPath
from tokviz.cli.text_input import given_text, second_text, whole_file
from tokviz.runtime.errors import InputError
from tokviz.runtime.text_files import parse_json

if TYPE_CHECKING:
    from tokviz.features.chat.chat import Chat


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

    FILE, or standard input, is JSON: a list of messages, or an object with "messages" and perhaps "tools".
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
        try:
            second = chat(other, source, tools=listed, **chosen)
        except InputError as error:
            raise InputError(f"--against {against}: {error}") from None
        _print_both(result, second, as_json)
        click.get_current_context().exit(int(result.warned or second.warned))
    if as_json:
        output.print_json(chat_json(result))
    else:
        output.print_report(chat_report(result))
    click.get_current_context().exit(int(result.warned))


def _print_both(first: "Chat", second: "Chat", as_json: bool) -> None:
    """Print each chat's summary and findings, and where their ids part."""
    from tokviz.features.chat.report import chat_json, chat_summary, finding_notes
    from tokviz.features.show.against import NAMES, against, against_json, difference_lines
    from tokviz.report.blocks import Block, Paragraph, Sheet

    result = against(first, second)
    if as_json:
        output.print_json(against_json(result, chat_json(first), chat_json(second)))
        return
    chats: list[Block] = [
        [Paragraph(f"{name}: {chat_summary(each)}"), finding_notes(each.findings)]
        for name, each in zip(NAMES, (first, second), strict=True)
    ]
    output.print_report(Sheet(None, chats, [Paragraph(line) for line in difference_lines(result)]))
