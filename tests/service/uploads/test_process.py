"""A file is parsed in a process of its own, within a cap on memory and on time."""

import sys

import psutil
import pytest

from tests.deployments import CLASSIFIERS, assert_problem

SMALL = {"file": ("t.csv", "text,label\nrain,weather\ngolf,sport\n")}


def parsers():
    """The children of the fork server."""
    servers = [x for x in psutil.Process().children() if "forkserver" in str(x.cmdline())]
    return [parser for server in servers for parser in server.children()]


@pytest.mark.skipif(sys.platform != "linux", reason="Only Linux caps a process's memory.")
def test_a_file_that_needs_too_much_memory_is_refused_and_the_next_is_read(embedded):
    client = embedded.replica(max_parse_bytes=100 * 2**20)
    swelling = {"file": ("t.json", "[" + "{}," * 8_000_000 + "{}]")}
    assert_problem(client.post("/v1/previews", files=swelling), 413, "in 100 MiB of memory")
    assert client.post("/v1/previews", files=SMALL).json()["label_column"] == "label"


def test_a_file_that_takes_too_long_is_refused_and_leaves_nothing(embedded):
    client, before = embedded.replica(max_parse_seconds=0.001), embedded.rows()
    files = {"file": ("t.csv", "text,label\n" + "rain,weather\ngolf,sport\n" * 9_000)}
    response = client.post(CLASSIFIERS, files=files, data={"name": "x"})
    assert_problem(response, 413, "in 0.001 seconds")
    assert (embedded.rows(), parsers()) == (before, [])
