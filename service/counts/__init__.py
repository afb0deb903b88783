"""Each label's share of the stored texts, or of a labelled file."""

from handful.service.counts.actions import Counting
