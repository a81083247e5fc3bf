"""`minitf run` as a user types it. For a script, plain Python is the judge."""

import os
import subprocess
import sys

import pytest
from nbformat import v4, writes

from minitf.__main__ import main

from ..trust.processes import ROOT

MINITF_RUN = ("-m", "minitf", "run")
SHOW_VERSION = "import tensorflow as tf\nprint(tf.__version__)\n"


def python(folder, *arguments):
    done = subprocess.run([sys.executable, *arguments], cwd=folder, capture_output=True)
    texts = (x.decode(errors="replace").replace("\r\n", "\n") for x in (done.stdout, done.stderr))
    return done.returncode, *texts


SURROUNDINGS = """
import atexit, os, pickle, sys
import neighbour
class Point: pass
print(__name__, __file__, __package__, __spec__, sorted(globals()), sys.argv, sys.path, os.getcwd())
atexit.register(lambda: print(pickle.dumps(Point())))
sys.exit(3)
"""


@pytest.mark.parametrize(
    "source",
    [
        SURROUNDINGS.encode(),
        b"\xef\xbb\xbfdef fail():\r\n    1 / 0\r\nfail()\r\n",
        "# coding: cp949\nraise SystemExit(ascii('한글'))".encode("cp949"),
        b"print('never')\ndef broken(:\n",
        b"raise KeyboardInterrupt",
    ],
    ids=["surroundings", "traceback", "encoding", "syntax error", "ctrl-c"],
)
def test_a_script_runs_as_under_python(tmp_path, source):
    (tmp_path / "work").mkdir()
    (tmp_path / "work/neighbour.py").touch()
    (tmp_path / "work/my script.py").write_bytes(source)
    command = ("work/my script.py", "--tf1", "--", "-h")
    assert python(tmp_path, *MINITF_RUN, *command) == python(tmp_path, *command)


@pytest.mark.parametrize("flags, version", [((), "1.15.5"), (("--tf2",), "2.22.1")])
def test_a_flag_overrides_the_source(tmp_path, flags, version):
    (tmp_path / "old.py").write_text(SHOW_VERSION + "def unused(): tf.Session()")
    assert python(tmp_path, *MINITF_RUN, *flags, "old.py") == (0, version + "\n", "")


CHILDREN = """
import multiprocessing, subprocess, sys
import numpy as np, tensorflow as tf
def facts():
    return tf.__version__, tf.square.__module__.split(".")[0], np.int.__name__
if __name__ == "__main__":
    for method in sys.argv[1:]:
        with multiprocessing.get_context(method).Pool(1) as pool:
            print(*pool.apply_async(facts).get(250), flush=True)
    subprocess.run([sys.executable, "-c", "import sys; print('numpy' in sys.modules, hi)"])
    subprocess.run([sys.executable, "-c", "import keras, parent; print(*parent.facts())"])
"""


def test_child_processes_import_the_same_tensorflow(tmp_path, monkeypatch):
    (tmp_path / "parent.py").write_text(CHILDREN)
    (tmp_path / "site").mkdir()
    (tmp_path / "site/sitecustomize.py").write_text("import builtins; builtins.hi = 'own site'")
    monkeypatch.setenv("PYTHONPATH", os.pathsep.join([str(tmp_path / "site"), str(ROOT)]))
    facts = "1.15.5 minitf int\n"
    methods = ["spawn"] if os.name == "nt" else ["spawn", "forkserver", "fork"]
    status, printed, errors = python(tmp_path, *MINITF_RUN, "--tf1", "parent.py", *methods)
    assert (status, printed) == (0, facts * len(methods) + "False own site\n" + facts), errors


def test_a_1x_program_finds_the_numpy_of_its_day(tmp_path):
    source = "import numpy as np\nprint([np.float32(0.5)], np.zeros(1, np.int), np.infty)"
    (tmp_path / "old.py").write_text(source)
    assert python(tmp_path, *MINITF_RUN, "--tf1", "old.py") == (0, "[0.5] [0] inf\n", "")


def test_urllib_has_the_parts_that_tensorflow_would_have_imported(tmp_path):
    (tmp_path / "get.py").write_text("import urllib\nprint(urllib.request.__name__)")
    assert python(tmp_path, *MINITF_RUN, "get.py") == (0, "urllib.request\n", "")


@pytest.mark.parametrize("era", ["--tf1", "--tf2"])
def test_a_part_that_is_left_out_is_not_taken_for_a_typo(tmp_path, era):
    (tmp_path / "serve.py").write_text("import tensorflow as tf\ntf.train.Server")
    assert python(tmp_path, *MINITF_RUN, era, "serve.py")[2].endswith("runs on every core.\n")


def test_a_notebook_runs_in_its_folder_up_to_its_first_error(tmp_path, monkeypatch):
    monkeypatch.setenv("IPYTHONDIR", str(tmp_path / "ipython"))
    monkeypatch.setenv("PIP_NO_INDEX", "1")  # In case the line below is not skipped.
    cells = [
        "%tensorflow_version 1.x\n!pip install -q tensorflow-gpu==1.15\n%matplotlib inline",
        SHOW_VERSION,
        "%%time\nwords = open('beside.txt').read()",
        "words.upper()",
        "1 / 0",
        "print('never')",
    ]
    notebook = v4.new_notebook(cells=[v4.new_markdown_cell("# Hi"), *map(v4.new_code_cell, cells)])
    (tmp_path / "week1").mkdir()
    (tmp_path / "week1/beside.txt").write_text("found")
    (tmp_path / "week1/lab.ipynb").write_text(writes(notebook), encoding="utf-8-sig")
    status, out, err = python(tmp_path, *MINITF_RUN, "week1/lab.ipynb")
    assert status == 1 and "failed in code cell 5" in err and "skipped !pip install" in err
    assert "1.15.5" in out and "'FOUND'" in out and "ZeroDivisionError" in out
    assert "never" not in out


@pytest.mark.parametrize(
    "name, contents, cause",
    [
        ("absent.py", None, "No such file"),
        ("page.ipynb", "<html>", "not a Jupyter notebook"),
        ("list.ipynb", "[1]", "not a Jupyter notebook"),
    ],
)
def test_an_unreadable_program_is_named(tmp_path, capsys, name, contents, cause):
    if contents:
        (tmp_path / name).write_text(contents)
    with pytest.raises(SystemExit, match="2"):
        main(["run", str(tmp_path / name)])
    message = capsys.readouterr().err
    assert name in message and cause in message
