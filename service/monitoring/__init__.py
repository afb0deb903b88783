"""The prediction log, feedback, the review queue, statistics and alerts."""

from handful.service.monitoring import erasing, log, traffic
from handful.service.monitoring.actions import Logs
from handful.service.monitoring.erasing import OLDEST_PREDICTION
from handful.service.monitoring.feedback import Feedbacks
from handful.service.monitoring.homes import log_home
from handful.service.monitoring.pending_erasures import being_erased
from handful.service.monitoring.schemas import Filter
from handful.service.monitoring.statistics import Statistics
from handful.service.monitoring.tables import LoggedPrediction, unpacked
from handful.service.monitoring.watching import WATCH_SECONDS, AlertWatch
from handful.service.monitoring.writer import LogWriter
