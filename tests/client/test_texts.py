import json

import pytest

from handful.client import Client, InvalidError
from tests.unlabelled import LABELS, pile, truth


def test_from_names_to_counts(server, tmp_path, monkeypatch):
    monkeypatch.setattr("handful.client.texts.TEXTS_AT_ONCE", 25)
    with Client(server.url, server.key) as client:
        assert {x.words[0] for x in client.topics(pile(), count=3).groups} == set(LABELS)
        client.create("named", labels=LABELS[:2], method="prototype", label_shares="checked")
        client.add_label("named", LABELS[2], "freeze")
        added = client.add_texts("named", iter([*pile(), ""]))
        assert (added.texts, "being blank: 1" in added.warnings[0]) == (60, True)
        verdicts = [{"id": x.id, "label": truth(x.text)} for x in client.suggest("named", count=20)]
        checked = client.label_texts("named", verdicts).checked
        counts = client.counts("named", by="Region")
        assert (counts.checked, len(counts.segments)) == (checked, 2)
        crashes = list(client.texts("named", label="crash"))
        assert len(crashes) == counts.labels[0].predicted > 0
        assert len(list(client.texts("named", no_label=True))) == counts.no_label.predicted
        assert client.report("named").checked_accuracy
        assert client.missing_topics("named").groups

        client.download_texts("named", result := tmp_path / "all.jsonl")
        assert json.loads(result.read_text().splitlines()[0])["Region"] == "N"
        of_file = client.count_file("named", result, by="Region")
        assert [x.predicted for x in of_file.labels] == [x.predicted for x in counts.labels]
        assert client.remove_texts("named", crashes[0].id).texts == 59
        with pytest.raises(InvalidError, match="name the texts"):
            client.remove_texts("named", [])
        assert client.remove_texts("named", all=True).texts == 0
