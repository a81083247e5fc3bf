"""The command that counts the public programs that finish."""

from benchmarks import programs

from ..trust.processes import ROOT


def test_each_listed_program_is_run_and_counted(tmp_path, monkeypatch, capsys):
    rows = "".join(f"a/b\t{name}.py\ttf2\n" for name in ("good", "bad", "gone"))
    (tmp_path / "list").write_text("repo\tpath\tera\n" + rows, encoding="utf-8")
    (tmp_path / "a/b").mkdir(parents=True)
    (tmp_path / "a/b/good.py").write_bytes(b"import tensorflow")
    (tmp_path / "a/b/bad.py").write_bytes(b"1 / 0")
    monkeypatch.setattr(programs, "LIST", tmp_path / "list")
    monkeypatch.setenv("PYTHONPATH", str(ROOT))
    programs.main([str(tmp_path)])
    printed = capsys.readouterr().out
    assert "ZeroDivisionError" in printed and "Of 3: 1 finished, 1 failed, 1 absent" in printed
