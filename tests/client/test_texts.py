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


def test_repeats_steps_and_erasing_by_a_filter(server, monkeypatch):
    monkeypatch.setattr("handful.client.texts.TEXTS_AT_ONCE", 2)
    with Client(server.url, server.key) as client:
        client.create("again", labels=LABELS, method="prototype")
        export = ["crash w1", "Élodie w2", "crash w1"]
        assert client.add_texts("again", export).added == 3
        longer = client.add_texts("again", [*export, "rain", "crash w1"])
        assert (longer.added, longer.repeats, longer.texts) == (2, 3, 5)
        assert client.add_texts("again", ["rain"], keep_repeats=True).texts == 6

        [text] = client.texts("again", search="ÉLODIE")
        for said in ({"label": "crash"}, {"label": "refund"}, {"undo": True}):
            client.label_texts("again", [{"id": text.id, **said}])
        client.label_texts("again", [{"id": text.id, "label": "refund", "overwrite": False}])
        assert [(x.label, x.source) for x in client.examples("again")] == [("crash", "person")]

        assert client.remove_texts("again", search="RAIN").erased == 2
        listed = len(list(client.texts("again", label="crash")))
        client.rebuild("again")
        removed = client.remove_texts("again", label="crash")
        assert (removed.erased, removed.texts) == (listed, 4 - listed)


def test_replacing_keeps_what_people_added_unless_it_prunes(server, tmp_path):
    pairs = [("crash w1", "crash"), ("refund w2", "refund")]
    with Client(server.url, server.key) as client:
        assert client.dry_run("kept", pairs).creates
        client.create("kept", pairs, method="prototype")
        client.fetch("kept", tmp_path)
        client.add_examples("kept", [{"text": "crash w3", "label": "crash", "picked": True}])
        [added] = client.examples("kept", source="person")
        assert client.dry_run("kept", pairs, method="prototype").changes.kept == 1
        assert client.dry_run("kept", pairs, method="prototype", prune=True).changes.removed == 1
        client.create("kept", pairs, method="prototype", replace=True)
        assert len(list(client.examples("kept"))) == 3
        client.send("kept", tmp_path, replace=True, prune=True)
        assert len(list(client.examples("kept"))) == 2
        client.add_examples("kept", [added.model_dump()])
        with pytest.raises(InvalidError, match="Set replace too"):
            client.create("kept", pairs, prune=True)
        client.create("kept", pairs, method="prototype", replace=True, prune=True)
        assert len(list(client.examples("kept"))) == 2
