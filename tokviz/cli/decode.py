"""`tokviz decode`: ids back to text."""

from pathlib import Path

import click

from tokviz.cli import options
from tokviz.cli.command import Command
from tokviz.cli.output import print_json, print_report
from tokviz.cli.text_input import given_text
from tokviz.loading.access import Access
from tokviz.picture.visible import visible
from tokviz.runtime.errors import InputError
from tokviz.runtime.text_files import NotText


# Unknown options are let through so that -100 can be an id.
@click.command("decode", cls=Command, context_settings={"ignore_unknown_options": True})
@click.argument("ids", nargs=-1)
@options.source
@options.text_file
@options.encoding
@options.as_json
@options.access
def command(
    ids: tuple[str, ...], source: str, file: Path | None, encoding: str, as_json: bool, access: Access
) -> None:
    """Turn ids back into text.

    IDS are numbers, a list, a printed tensor, a batch of rows or a tokenizer's printed output.
    With labels beside input_ids, what is trained is marked, and the exit status is 1 if there is a warning.
    A response or a stream of OpenAI, vLLM, llama.cpp or Ollama is drawn with each token's probability.
    """
    from tokviz.features.decode.decode import decode
    from tokviz.features.decode.report import decoded_json, decoded_report, drift_lines

    try:
        pasted = given_text(" ".join(ids) or None, file, encoding)
    except NotText as error:
        remedy = "Save the ids as JSON, as json.dump(ids.tolist(), file) does."
        raise InputError(str(error).replace(NotText.REMEDY, remedy)) from None
    decoded = decode(source, pasted or "", access=access)
    if not decoded.rows:
        raise InputError("There are no ids. Give them as arguments, with -f FILE, or on standard input.")
    if decoded.error and not decoded.labelled:  # With labels, it is a finding.
        raise InputError(decoded.error)
    if as_json:
        print_json(decoded_json(decoded))
    elif decoded.labelled or decoded.is_response:
        print_report(decoded_report(decoded))
    else:  # Only the text, for a pipe. It keeps its tabs, and a single row keeps its line ends.
        for row in decoded.rows:
            click.echo("\t".join(visible(part, len(decoded.rows) == 1) for part in row.shown.split("\t")))
        for finding in decoded.findings:
            click.echo(visible(f"{finding.severity} {finding.kind}: {finding.message}"), err=True)
        for line in drift_lines(decoded.rows):
            click.echo(line, err=True)
    for note in () if as_json else decoded.notes:
        click.echo(visible(note), err=True)
    click.get_current_context().exit(int(decoded.warned))
