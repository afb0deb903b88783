"""A classifier that was saved in any format still gives its answers, from its folder alone."""

import json
from pathlib import Path
from zipfile import ZipFile

import pandas as pd
import pytest

from handful.core.saved.manifest import FORMAT_VERSION
from handful.local import HandfulClassifier
from tests.frames import assert_same_answers


@pytest.mark.parametrize("version", range(1, FORMAT_VERSION + 1))
def test_a_saved_classifier_gives_its_answers(version, tmp_path, monkeypatch):
    ZipFile(Path(__file__).parent / "saved" / f"format-{version}.zip").extractall(tmp_path)
    monkeypatch.chdir(tmp_path)
    recorded, loaded = (
        json.loads(Path("recorded.json").read_text()),
        HandfulClassifier.load("saved"),
    )
    assert_same_answers(loaded.predict_frame(recorded["inputs"]), pd.DataFrame(recorded["answers"]))
    assert loaded.classes_.tolist() == [1, 2, 10]
