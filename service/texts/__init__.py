"""Stored texts: adding, predicting, labelling and erasing them."""

from handful.service.texts import reader_scores, samples, text_changes, text_predictions, verdicts
from handful.service.texts.actions import Texts
from handful.service.texts.additions import Addition
from handful.service.texts.answers import (
    NON_ANSWER,
    UNLABELLED,
    PersonAnswer,
    TextPrediction,
    brief,
    outcome,
    taught_non_answers,
)
from handful.service.texts.embedding import TEXTS_AT_ONCE, Embedder
from handful.service.texts.homes import STORED_TEXTS, find_stored
from handful.service.texts.jobs import run_texts
from handful.service.texts.pools import PoolInputs, answered, new_pool, still_reading
from handful.service.texts.samples import Sampled
from handful.service.texts.schemas import (
    AnyText,
    NewText,
    NewTexts,
    StoredReply,
    check_new_texts,
    without_blanks,
)
from handful.service.texts.store import (
    added_since_draw,
    count_texts,
    draw,
    non_answers,
    texts_by_id,
    texts_job,
)
from handful.service.texts.tables import ExampleScores, Skip, TextScores, UndoStep
from handful.service.texts.text_predictions import TODAYS_NAMES, ServingVersion, todays_names
from handful.service.texts.waiting import when_predicted
