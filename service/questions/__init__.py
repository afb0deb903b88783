"""Typed questions: answered by the classifier that has learned one, or else by the reader."""

from handful.service.questions.actions import RepeatedQuestions
from handful.service.questions.asking import Asker
from handful.service.questions.follow_up import FollowUp
from handful.service.questions.homes import QUESTIONS
from handful.service.questions.reading import ReaderQueue
