import re

from tokviz.web.app import module_preloads
from tokviz.web.site import STATIC


def imported_from(module):
    """The module, and all that it imports, directly or not."""
    found, waiting = set(), [STATIC / module]
    while waiting:
        if (path := waiting.pop().resolve()) not in found:
            found.add(path)
            names = re.findall(r'^import\b[^"]*"([^"]+)"', path.read_text("utf-8"), re.MULTILINE)
            waiting += [path.parent / name for name in names]
    return {path.relative_to(STATIC.resolve()).as_posix() for path in found}


def test_exactly_the_modules_of_the_viewer_the_masthead_and_the_picker_are_preloaded():
    needed = imported_from("viewer.js") | imported_from("masthead.js") | imported_from("picker/field.js")
    assert sorted(re.findall(r'href="tokviz/([^"]+)"', module_preloads())) == sorted(needed)
