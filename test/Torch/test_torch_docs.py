"""The examples in the docs."""

from support.docs import run_examples


def test_examples():
    run_examples("docs/python.md", start="PyTorch", stop="Exporting a model")


def test_exporting(monkeypatch, tmp_path):
    monkeypatch.chdir(tmp_path)
    run_examples("docs/python.md", start="Exporting a model")
