"""A version's report, its cross-validation, and evaluation on other texts."""

from handful.service.reports.actions import Reports
from handful.service.reports.evaluation import Evaluator
from handful.service.reports.jobs import run_cross_validation
from handful.service.reports.store import StoredReport
from handful.service.reports.suspects import with_dismissals
