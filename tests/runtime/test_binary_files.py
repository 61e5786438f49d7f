import pytest

from tokviz.runtime.text_files import binary_kind


@pytest.mark.parametrize(
    ("head", "kind"),
    [
        (b"%PDF-1.7\n%\xe2\xe3\xcf\xd3\n", "a PDF document"),
        (b"%PDF-1.4\r1 0 obj", "a PDF document"),
        (b"%PDF-1.4 is how such a file begins.\n", None),
    ],
)
def test_prose_that_begins_with_a_signature_is_text(head, kind):
    assert binary_kind("notes.txt", head) == kind
