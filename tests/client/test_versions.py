import json

import pytest

from handful.client import Client, ConflictError
from tests.deployments import definition
from tests.promotions import rows, swapped


def test_versions_are_tested_compared_kept_and_promoted(server, tmp_path):
    file, given = tmp_path / "test.json", rows(each=60)
    file.write_text(json.dumps(given))
    with Client(server.url, server.key) as client:
        client.create("gated", definition()["examples"], method="prototype")
        with pytest.raises(ConflictError, match="no test set"):
            client.compare("gated")
        assert client.store_test_set("gated", given).count == client.test_set("gated").count == 180
        assert [x.text for x in client.test_examples("gated")] == [x["text"] for x in given]
        client.update("gated", promote="unless_worse", min_in_scope=0)
        held = client.create("gated", swapped()["examples"], method="prototype", replace=True)
        assert (held.version, held.waiting.version) == (1, 2)

        found = client.compare("gated")
        assert len(found.changed) >= found.broken + found.fixed > 100
        evaluated = client.evaluate("gated", file, version=2)
        assert evaluated.plain_accuracy.value == pytest.approx(found.plain_accuracy.b)
        mistakes = list(client.mistakes("gated", file, version=2))
        assert mistakes == list(client.mistakes("gated", given, version=2))
        assert len(mistakes) == evaluated.mistake_count
        assert client.report("gated", version=2).version == 2

        assert client.keep("gated", 1).kept
        assert client.promote("gated").version == 2
        client.delete_test_set("gated")
        assert [(x.serving, x.test) for x in client.versions("gated")] == [
            (True, None),
            (False, None),
        ]
