import re
import subprocess
import sys
from pathlib import Path

import pytest

ROOT = Path(__file__).parent.parent
PAGES = [
    ROOT / "README.md",
    ROOT / "CHANGELOG.md",
    ROOT / "CONTRIBUTING.md",
    *sorted((ROOT / "docs").rglob("*.md")),
]


def test_the_tour_runs_and_shows_its_real_output():
    command = [sys.executable, ROOT / "docs" / "tour" / "run.py", "--check"]
    result = subprocess.run(command, capture_output=True, text=True)
    assert result.returncode == 0, result.stderr


def test_the_examples_in_the_readme_run(capsys):
    for code in re.findall(r"```python\n(.*?)```", PAGES[0].read_text("utf-8"), re.DOTALL):
        exec(code, {})
        assert float(capsys.readouterr().out) == pytest.approx(2, abs=1e-3)


def test_every_link_leads_somewhere():
    for page in PAGES:
        for target in re.findall(
            r"\]\((?!https?:)([\w./-]+)(?:#[\w-]*)?\)", page.read_text("utf-8")
        ):
            assert (page.parent / target).exists(), f"{page.name} links to {target}"
