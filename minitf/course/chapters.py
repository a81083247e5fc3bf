"""`minitf course`: run the programs under examples/, time them and save what they draw."""

import ast
import runpy
import sys
import time
import warnings
from collections.abc import Sequence
from pathlib import Path

THREE_MODELS = ("cars_regression", "softmax_mnist", "sigmoid_network")
CHAPTERS = (
    "basics",
    "basics_v1",
    "random_histograms",
    "cars_regression",
    "seventeen_points",
    "simulated_line",
    "descent_variants",
    "learning_rates",
    "scaling_and_scores",
    "regression_exercises",
    "logistic_regression",
    "softmax_mnist",
    "softmax_spread",
    "sigmoid_network",
    "iris_networks",
    "convolutional_network",
    "kmeans",
    "decision_tree",
    "random_forest",
    "association_rules",
)

# A wheel carries the examples inside the package; a checkout keeps them beside it.
_PACKAGE = Path(__file__).resolve().parents[1]
EXAMPLES = (_PACKAGE if (_PACKAGE / "examples").is_dir() else _PACKAGE.parent) / "examples"


def list_chapters() -> int:
    for name in CHAPTERS:
        print(f"{name:<23}{_title(name)}")
    print(f"\nThe programs are in {EXAMPLES}")
    return 0


def run_chapters(names: Sequence[str], plots: Path) -> int:
    """Run each chapter, even after one has failed, and return the command's exit status."""
    import matplotlib.pyplot as plt

    from . import CheckFailedError

    plt.switch_backend("agg")
    failures = []
    started = time.perf_counter()
    for name in names:
        print(f"== {name}: {_title(name)}", flush=True)
        chapter_started = time.perf_counter()
        try:
            run_chapter(name)
        except CheckFailedError as error:
            failures.append(f"{name}: {error}")
        try:
            _save_figures(plots)
        except OSError as error:
            failures.append(f"{name}: its plots were not saved ({error}); see --plots")
        plt.close("all")
        print(f"took {time.perf_counter() - chapter_started:.2f} s\n", flush=True)
    for failure in failures:
        print(f"FAILED {failure}", file=sys.stderr)
    if not failures:
        print(f"All checks passed in {time.perf_counter() - started:.2f} s.")
    return 1 if failures else 0


def run_chapter(name: str) -> dict[str, object]:
    """Run one example as a script, in a 1.x graph of its own, and return its variables."""
    from .. import v1

    v1.reset_default_graph()
    sys.path.insert(0, str(EXAMPLES))
    try:
        with warnings.catch_warnings():
            warnings.filterwarnings("ignore", ".*non-interactive")  # `plt.show()` has no window.
            return runpy.run_path(str(EXAMPLES / f"{name}.py"), run_name="__main__")
    finally:
        sys.path.remove(str(EXAMPLES))


def _title(name: str) -> str:
    docstring = ast.get_docstring(ast.parse((EXAMPLES / f"{name}.py").read_bytes())) or ""
    return docstring.partition("\n")[0].rstrip(".")


def _save_figures(folder: Path) -> None:
    import matplotlib.pyplot as plt

    for label in plt.get_figlabels():
        folder.mkdir(parents=True, exist_ok=True)
        path = folder / f"{label}.png"
        plt.figure(label).savefig(path)
        print(f"saved {path}")
