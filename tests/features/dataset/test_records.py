import pytest

from tokviz.features.dataset.records import rows_writer
from tokviz.features.dataset.summary import RowFigures


@pytest.mark.parametrize("stop", [KeyboardInterrupt, RuntimeError])
@pytest.mark.parametrize("old", [[], ["an earlier run's rows"]])
def test_a_run_that_stops_halfway_leaves_the_rows_file_as_it_was(tmp_path, stop, old):
    out = tmp_path / "rows.csv"
    for text in old:
        out.write_text(text)

    def halfway():
        with rows_writer(out, [], None) as write:
            write([RowFigures("a.txt", 1, "text", 3, 3)])
            raise stop

    with pytest.raises(stop):
        halfway()
    assert [each.read_text() for each in tmp_path.iterdir()] == old
