"""Preview files, label them in batches, and download the results."""

from handful.service.files.actions import Batches
from handful.service.files.homes import FILES, PASSAGES
from handful.service.files.jobs import BATCHES, run_batch
from handful.service.files.layout import Layout
from handful.service.files.passages import PassageTexts
from handful.service.files.text_downloads import TextDownloads
