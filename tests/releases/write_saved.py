"""Record a saved classifier of today's format, with its backbone and the answers that it gave."""

import json
import shutil
import tempfile
from contextlib import chdir
from pathlib import Path

from handful.core.saved.manifest import FORMAT_VERSION
from handful.local import HandfulClassifier
from tests import tiny
from tests.frames import INPUTS, tickets


def write(target):
    assert not target.with_suffix(".zip").exists(), "Never rewrite an old format."
    with tempfile.TemporaryDirectory() as folder, chdir(folder):
        tiny.write_backbone(Path("backbone"))
        tiny.shaken(tiny.new_model(Path("backbone")), size=0.02).checkpoint().save(Path("model"))
        frame, pile = tickets(), tickets(8, seed=1).text
        numbers = frame.label.map({"invoice": 2, "refund": 10, "crash": 1})
        fitted = HandfulClassifier(model="model", texts=pile, label_shares={2: 0.6}, device="cpu")
        fitted.set_params(min_confidence=0.9).fit(frame.text, numbers).save("saved")
        recorded = {"inputs": INPUTS, "answers": fitted.predict_frame(INPUTS).to_dict("list")}
        Path("recorded.json").write_text(json.dumps(recorded))
        shutil.rmtree("model")
        shutil.make_archive(str(target), "zip")


if __name__ == "__main__":
    write(Path(__file__).resolve().parent / "saved" / f"format-{FORMAT_VERSION}")
