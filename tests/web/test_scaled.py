"""Editing and versions again, on PostgreSQL with Redis and a worker of its own."""

from contextlib import ExitStack

import pytest

from tests.deployments import Deployment
from tests.servers import Redis
from tests.web import test_examples, test_improve, test_try, test_versions

test_corrections = test_try.test_corrections_of_one_text_leave_one_example_and_can_be_undone
test_quick_keys = test_improve.test_quick_keys_leave_one_example_with_the_last_label
test_removal = test_examples.test_a_double_click_removes_one_example_and_undo_restores_it
test_merging = test_examples.test_labels_are_renamed_and_merged_and_undo_stops_at_a_merge
test_promotion = test_versions.test_a_ruinous_edit_is_held_back_compared_and_promoted


@pytest.fixture(scope="module")
def server(tmp_path_factory, checkpoint, postgres):
    with ExitStack() as stack:
        redis = Redis()
        stack.callback(redis.stop)
        urls = {"database_url": postgres.new_database(), "redis_url": redis.url}
        folder = tmp_path_factory.mktemp("scaled")
        deployment = stack.enter_context(Deployment(folder, checkpoint, **urls))
        header, worker, process = deployment.key(), deployment.command("worker"), deployment.serve()
        worker.says("worker ready")
        process.client.headers.update(header)
        process.key = header["Authorization"].removeprefix("Bearer ")
        yield process
