"""Running a Jupyter notebook's cells in order, in an IPython shell inside this process."""

import os
import re
import sys
import warnings
from pathlib import Path

# Lines that set up a browser or the real TensorFlow, and so have nothing to do here.
_SET_UP_LINE = re.compile(
    r"""^(?P<indent>[ \t]*)(?P<line>
        %(matplotlib|tensorflow_version|tensorboard|(re)?load_ext[ ]+tensorboard)\b.*
      | [!%].*\b(pip3?|conda)[ ].*install\b.*\b(tensorflow|tf.nightly|keras)(.[cg]pu)?(?![\w-]).*
    )$""",
    re.MULTILINE | re.VERBOSE | re.IGNORECASE,
)
_COLAB_VERSION = re.compile(r"^[ \t]*%tensorflow_version +([12])", re.MULTILINE)


class Notebook:
    def __init__(self, path: str) -> None:
        try:
            from IPython.core.inputtransformer2 import TransformerManager
        except ImportError:
            raise ImportError("notebooks need an extra: pip install 'minitf[notebook]'") from None

        self.path = path
        self.folder = Path(path).resolve().parent
        self.cells = _code_cells(Path(path))
        self.sources = [TransformerManager().transform_cell(cell) for cell in self.cells]
        declaration = _COLAB_VERSION.search("\n".join(self.cells))
        self.declared_era = int(declaration[1]) if declaration else None

    def run(self) -> int:
        """Run in the notebook's folder, as Jupyter does, and stop at the first error."""
        from IPython.core.interactiveshell import InteractiveShell
        from traitlets.config import Config

        config = Config({"HistoryManager": {"enabled": False}})
        colors = "neutral" if sys.stdout.isatty() else "nocolor"
        shell = InteractiveShell.instance(config=config, colors=colors)
        os.chdir(self.folder)
        warnings.filterwarnings("ignore", "To exit: use")  # Advice for a person at a prompt.
        for number, cell in enumerate(self.cells, 1):
            result = shell.run_cell(_SET_UP_LINE.sub(_skip, cell), store_history=True)
            if isinstance(result.error_in_exec, SystemExit):
                raise result.error_in_exec
            if not result.success:
                print(f"minitf run: {self.path} failed in code cell {number}", file=sys.stderr)
                return 1
        return 0


def _code_cells(path: Path) -> list[str]:
    import nbformat

    contents = path.read_bytes()
    try:
        with warnings.catch_warnings(action="ignore"):  # About cell ids, which play no part here.
            notebook = nbformat.reads(contents.decode("utf-8-sig"), as_version=4)
        return [cell.source for cell in notebook.cells if cell.cell_type == "code"]
    except (ValueError, AttributeError, TypeError, nbformat.ValidationError) as error:
        raise ValueError(f"it is not a Jupyter notebook ({error})") from None


def _skip(match: re.Match[str]) -> str:
    if "install" in match["line"]:
        print(f"minitf run: skipped {match['line'].strip()}", file=sys.stderr)
    return f"{match['indent']}pass"
