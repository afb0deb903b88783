"""Group texts by what they are about."""

from handful.service.topics.actions import Topics
from handful.service.topics.homes import TOPICS
from handful.service.topics.jobs import run_topics
