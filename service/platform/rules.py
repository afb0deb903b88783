"""Who may call each route, by the name of its function. A route without a rule refuses everyone.

`read` and `label` get no route that lists or downloads users' texts, or that can call a teacher.
Where one option of a route needs more than its rule, the route checks that with `authorise`.
"""

from collections.abc import Mapping
from typing import NamedTuple

from handful.service.platform.callers import Scope


class Rule(NamedTuple):
    scopes: tuple[Scope, ...]
    """Any one of them will do."""
    audited: bool = False
    """Whether it changes anything, and so must call `audit.record`."""


PREDICTS = Rule(("predict",))
READS = Rule(("read",))
SEES_TEXTS = Rule(("write",))
CHANGES = Rule(("write",), audited=True)

RULES: Mapping[str, Rule] = {
    "show_caller": Rule(("predict", "read")),
    "metrics": Rule(("admin",)),
    # Answers
    "ask": PREDICTS,
    "ask_as_decisions": PREDICTS,
    "ask_as_system_one": PREDICTS,
    "classify_as_cohere": PREDICTS,
    "classify_as_hugging_face": PREDICTS,
    "predict": PREDICTS,
    "predict_several": PREDICTS,
    # Figures. Those that quote texts leave them out unless the caller may write.
    "compare_versions": READS,
    "count_result": READS,
    "count_texts": READS,
    "list_audit": READS,
    "list_classifiers": READS,
    "list_jobs": READS,
    "list_models": READS,
    "list_versions": READS,
    "show_classifier": READS,
    "show_job": READS,
    "show_report": READS,
    "show_statistics": READS,
    "show_teacher": READS,
    # Labelling
    "give_feedback": Rule(("predict", "label"), audited=True),
    "label_texts": Rule(("label",), audited=True),
    "review": Rule(("label",)),
    "suggest": Rule(("label",)),
    # Listings, downloads and trials
    "download_definition": SEES_TEXTS,
    "download_result": SEES_TEXTS,
    "evaluate": SEES_TEXTS,
    "export_classifier": SEES_TEXTS,
    "fetch_classifier": SEES_TEXTS,
    "list_examples": SEES_TEXTS,
    "list_predictions": SEES_TEXTS,
    "list_questions": SEES_TEXTS,
    "list_texts": SEES_TEXTS,
    "preview_file": SEES_TEXTS,
    "show_test_set": SEES_TEXTS,
    # Changes
    "add_examples": CHANGES,
    "add_label": CHANGES,
    "add_texts": CHANGES,
    "cancel_job": CHANGES,
    "change_classifier": CHANGES,
    "change_label": CHANGES,
    "change_version": CHANGES,
    "choose_listing": CHANGES,
    "create_classifier": CHANGES,
    "create_or_replace_classifier": CHANGES,
    "cross_validate": CHANGES,
    "delete_classifier": CHANGES,
    "dismiss_suspect": CHANGES,
    "download_texts": CHANGES,
    "erase": CHANGES,
    "erase_predictions": CHANGES,
    "erase_test_set": CHANGES,
    "find_missing_topics": CHANGES,
    "find_topics": CHANGES,
    "forget_question": CHANGES,
    "label_file": CHANGES,
    "label_file_with_several": CHANGES,
    "learn_question": CHANGES,
    "promote": CHANGES,
    "relabel_example": CHANGES,
    "remove_example": CHANGES,
    "remove_label": CHANGES,
    "remove_teachers_examples": CHANGES,
    "remove_texts": CHANGES,
    "restore_suspect": CHANGES,
    "send_classifier": CHANGES,
    "store_logged_texts": CHANGES,
    "store_passages": CHANGES,
    "store_test_set": CHANGES,
    "teach_from_texts": CHANGES,
}
