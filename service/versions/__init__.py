"""Versions' history, test sets, promotion, and the shares and thresholds that they follow."""

from handful.service.versions import history, promotion, retiring, test_sets
from handful.service.versions.actions import Versions
from handful.service.versions.homes import TEST_SETS, VERSIONS
from handful.service.versions.jobs import (
    Scored,
    Scorer,
    StaleScoresError,
    check_current,
    run_scoring,
)
from handful.service.versions.shares import precision, refreshing, sample_scores
from handful.service.versions.shares.samples import RandomSamples
from handful.service.versions.shares.settings import (
    change_answering,
    choose_shares,
    define_answering,
    follow_evidence,
    start_answering,
)
from handful.service.versions.test_set_actions import StoredTestSets
