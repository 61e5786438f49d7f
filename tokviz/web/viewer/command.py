"""The command line that gives what the Tokenize tab shows, for bash or zsh."""

import shlex
from collections.abc import Mapping, Sequence

from tokviz.picture.visible import visible
from tokviz.runtime.trust import TRANSFORMERS

_LONGEST_INLINE = 4_000
_FILES = {"text": "text.txt", "ids": "ids.txt", "chat": "chat.json"}


def equivalent_command(
    sources: Sequence[str],
    mode: str,
    content: str,
    add_special: bool = True,
    parse_special: bool = True,
    limit: int | None = None,
    models: str | None = None,
    out_of_reach: Mapping[str, str] | None = None,
    second: str | None = None,
    as_pair: bool = False,
) -> str:
    """Content that is long, or that a terminal would not paste faithfully, is named as a file instead.

    `out_of_reach` has the label of each source that only the server can open: the user must name a copy.
    """
    name = {
        "text": "compare" if len(sources) > 1 and second is None else "show",
        "ids": "decode",
        "chat": "chat",
    }[mode]
    words = ["tokviz", name]
    steps: list[str] = []
    for source in sources if name == "compare" else sources[:1]:
        if label := (out_of_reach or {}).get(source):
            place = f"PATH{len(steps) + 1 if steps else ''}"
            # Quoted, since zsh reads a pasted comment as words unless it is told otherwise.
            steps.append(
                f"For {place}, give your copy of {shlex.quote(visible(label))}: its file or unzipped folder."
            )
            source = (TRANSFORMERS if source.startswith(TRANSFORMERS) else "") + place
        words += ["-t", source]
    if models:
        words += ["--models", models]
    if mode == "text":
        words += ["--no-special"] * (not add_special) + ["--literal"] * (not parse_special)
    if mode == "chat" and limit:
        words += ["--limit", str(limit)]
    start = shlex.join(words)
    if second is not None:
        if not _fits_inline(second):
            start += f" {'--pair-file' if as_pair else '--against'} second-{_FILES[mode]}"
            steps.append(f"Save the second {mode} as second-{_FILES[mode]} first.")
        else:
            quoted = shlex.quote(second)
            start += f" --pair {quoted}" if as_pair else f" --against <(printf %s {quoted})"
    if not _fits_inline(content):
        line = f"{start}{' -f' * (mode != 'chat')} {_FILES[mode]}"
        steps.append(f"Save the {mode} as {_FILES[mode]} first.")
    elif mode == "chat":
        line = f"{shlex.join(['printf', '%s', content])} | {start} -"
    else:
        line = f"{start}{' --' * content.startswith('-')} {shlex.quote(content)}"
    return f"{line}  # {' '.join(steps)}" if steps else line


def _fits_inline(content: str) -> bool:
    return len(content) <= _LONGEST_INLINE and visible(content, keep_lines=True) == content
