"""`minitf course`, and every chapter. A chapter checks its own figures, or raises."""

import matplotlib.pyplot as plt
import numpy as np
import pytest

from minitf.__main__ import main
from minitf.course import CheckFailedError, chapters, check, check_bounds

ONLY_TEXT = ("basics", "basics_v1")


@pytest.fixture(autouse=True)
def fresh_offline_machine(tmp_path, monkeypatch):
    monkeypatch.setenv("KERAS_HOME", str(tmp_path / "keras"))
    monkeypatch.setenv("MINITF_OFFLINE", "1")
    monkeypatch.chdir(tmp_path)


def test_the_main_job(tmp_path, capsys):
    assert main(["course"]) == 0
    out, err = capsys.readouterr()
    assert "Using the sample of MNIST" in out and str(tmp_path / "keras/datasets") in err
    assert out.count("took") == 3 and "All checks passed" in out
    plots = sorted((tmp_path / "minitf-plots").iterdir())
    names = ["cars_descent_path", "cars_fitted_line", "sigmoid_fit", "softmax_digits"]
    assert [plot.stem for plot in plots] == names
    assert all(plt.imread(plot).std() > 0.05 for plot in plots)


@pytest.mark.parametrize("name", [n for n in chapters.CHAPTERS if n not in chapters.THREE_MODELS])
def test_chapter(name, capsys):
    plt.switch_backend("agg")
    try:
        chapters.run_chapter(name)
        assert "\nok " in "\n" + capsys.readouterr().out
        assert len(plt.get_figlabels()) == (name not in ONLY_TEXT)
    finally:
        plt.close("all")


def test_the_list_names_every_example(capsys):
    assert main(["course", "--list"]) == 0
    listed = capsys.readouterr().out.partition("\n\n")[0].splitlines()
    examples = sorted(path.stem for path in chapters.EXAMPLES.glob("*.py"))
    assert sorted(line.split()[0] for line in listed) == examples


def test_an_unknown_chapter_points_to_the_list(capsys):
    with pytest.raises(SystemExit, match="2"):
        main(["course", "astrology"])
    assert "'astrology'" in (message := capsys.readouterr().err) and "--list" in message


def test_a_failed_check_fails_the_command_but_not_the_next_chapter(tmp_path, monkeypatch, capsys):
    monkeypatch.setattr(chapters, "EXAMPLES", tmp_path)
    (tmp_path / "basics.py").write_text("from minitf.course import check\ncheck('sum', 5, 4)")
    (tmp_path / "kmeans.py").write_text("print('still ran')")
    assert main(["course", "basics", "kmeans"]) == 1
    out, err = capsys.readouterr()
    assert "still ran" in out and "FAILED basics: sum 5 course 4" in err


def test_an_unwritable_plot_folder_is_reported(tmp_path, capsys):
    (tmp_path / "taken").touch()
    assert main(["course", "association_rules", "--plots", "taken"]) == 1
    assert "plots were not saved" in capsys.readouterr().err


@pytest.mark.parametrize("value", [1.2, 0.8, np.nan, [1.0, 1.2]])
def test_checks_can_fail(value):
    with pytest.raises(CheckFailedError):
        check("x", value, np.ones_like(value), within=0.1)
    with pytest.raises(CheckFailedError):
        check_bounds("x", value, "theory", low=0.9, high=1.1)
