"""Run the tour's code, and write its output and pictures into its pages.

`python docs/tour/run.py` refreshes them; with `--check`, it fails if a page is out of date.
"""

import contextlib
import io
import linecache
import re
import sys
import tempfile
from pathlib import Path

TOUR = Path(__file__).resolve().parent
EXAMPLE = re.compile(r"```python\n(.*?)```\n```text\n.*?```", re.DOTALL)


def refreshed(page: Path, names: dict[str, object]) -> str:
    def run(example: re.Match[str]) -> str:
        file = f"{page.name}, at {example.start()}"
        # AutoGraph reads a function's source, so it is registered as a notebook's cell would be.
        linecache.cache[file] = (0, None, example[1].splitlines(keepends=True), file)
        with contextlib.redirect_stdout(io.StringIO()) as output:
            exec(compile(example[1], file, "exec"), names)
        return f"```python\n{example[1]}```\n```text\n{output.getvalue().rstrip()}\n```"

    return EXAMPLE.sub(run, page.read_text(encoding="utf-8"))


def main(check: bool) -> str | None:
    names: dict[str, object] = {"__name__": "tour"}
    with tempfile.TemporaryDirectory() as scratch, contextlib.chdir(scratch if check else TOUR):
        for page in sorted(TOUR.glob("*.md")):
            text = refreshed(page, names)
            if not check:
                page.write_text(text, encoding="utf-8")
            elif text != page.read_text(encoding="utf-8"):
                return f"{page.name} is out of date: run python docs/tour/run.py"
    return None


if __name__ == "__main__":
    sys.exit(main("--check" in sys.argv))
