import re
from pathlib import Path

import pytest

import ddplan
from ddplan.formats import read_model

PAGE = Path(__file__).parents[2] / "docs" / "formats.md"


@pytest.mark.parametrize("language", ["spudd", "pomdp", "pomdpx"])
def test_each_example_is_known_by_its_first_token_and_can_be_solved(tmp_path, language):
    [text] = re.findall(rf"^```{language}\n(.*?)^```", PAGE.read_text("utf-8"), re.S | re.M)
    (tmp_path / "example.txt").write_text(text, "utf-8")
    assert ddplan.solve(read_model(tmp_path / "example.txt"), trials=3).lower > 0
