"""Run notebooks and store their outputs: `python notebooks/refresh.py notebooks/*.ipynb`."""

import sys
from pathlib import Path
from tempfile import TemporaryDirectory

import nbformat
from nbclient import NotebookClient


def execute(notebook: nbformat.NotebookNode, folder: str | Path) -> None:
    """Run it in `folder`, and keep all its outputs but the progress of fits."""
    NotebookClient(notebook, record_timing=False).execute(cwd=str(folder))
    for cell in notebook.cells:
        if cell.cell_type == "code":
            cell.outputs = [each for each in cell.outputs if not _is_progress(each)]


def _is_progress(output: nbformat.NotebookNode) -> bool:
    return output.output_type == "display_data" and "image/png" not in output.data


if __name__ == "__main__":
    for path in sys.argv[1:]:
        notebook = nbformat.read(path, as_version=4)
        with TemporaryDirectory() as folder:
            execute(notebook, folder)
        nbformat.write(notebook, path)
