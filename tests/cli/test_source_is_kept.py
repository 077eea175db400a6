"""A slip on the command line must not cost a source file."""

import pytest
from click.testing import CliRunner

from ddplint.cli.check import command


@pytest.mark.parametrize("flag", ["--write-baseline", "--output-file"])
def test_output_is_not_written_over_a_source_file(tmp_path, flag):
    source = tmp_path / "train.py"
    source.write_text("steps = 1\n")
    result = CliRunner().invoke(command, [flag, str(source), str(tmp_path)])
    assert result.exit_code == 2
    assert "would write over a source file" in result.output
    assert source.read_text() == "steps = 1\n"
