import json
from pathlib import Path

import nbformat
from nbclient import NotebookClient

from tests.frames import tickets

NOTEBOOK = Path(__file__).parents[2] / "examples" / "tickets.ipynb"
AGREES = "pd.testing.assert_frame_equal(served, classifier.predict_frame(inbox), atol=1e-4)"


def test_the_example_notebook_runs(server, remote, checkpoint, tmp_path, monkeypatch):
    """On the tiny encoder, with tickets in its words."""
    (tmp_path / "tickets.json").write_text(json.dumps({"examples": tickets().to_dict("records")}))
    monkeypatch.setenv("HANDFUL_URL", server.url)
    monkeypatch.setenv("HANDFUL_API_KEY", server.key)
    monkeypatch.setenv("IPYTHONDIR", str(tmp_path / "ipython"))
    text = NOTEBOOK.read_text().replace('\\"default\\"', f"'{checkpoint}'")
    notebook = nbformat.reads(text, as_version=4)
    notebook.cells.append(nbformat.v4.new_code_cell(AGREES))
    NotebookClient(notebook, resources={"metadata": {"path": tmp_path}}).execute()
    shown = [x for cell in notebook.cells for x in cell.get("outputs", ())]
    assert any("Estimated accuracy" in x.get("data", {}).get("text/html", "") for x in shown)
    assert remote.show("notebook-tickets").version == 1
