"""The rows that make up a classifier, and how it is found, locked and shown."""

from handful.service.classifiers import branches, labels, thresholds
from handful.service.classifiers.actions import Classifiers
from handful.service.classifiers.answering import (
    ESTIMATED,
    WEIGHTS,
    Precision,
    PrecisionBasis,
    SharesEvidence,
    record,
    recorded,
    regime_of,
    settings_of,
    shares_evidence,
    shares_of,
)
from handful.service.classifiers.content_tables import (
    ANSWERED,
    BY_PEOPLE,
    LABELLED,
    SAME_TEXT,
    ExampleLabel,
    FormerLabel,
    Label,
    Source,
    StoredExample,
    StoredText,
    own_texts,
)
from handful.service.classifiers.describing import count_checked, describe, revise, why_unserved
from handful.service.classifiers.homes import Eraser, Finding, Home, Kind, Search
from handful.service.classifiers.labels import (
    Labels,
    find_label,
    forget_descriptions,
    ids_for_test_set,
    labels_of,
)
from handful.service.classifiers.questions import (
    BoundQuestion,
    OptionLabels,
    check_question_free,
    options_by_label,
    question_of,
    set_question,
    wording_for,
)
from handful.service.classifiers.reading import read_upload_for, remembering
from handful.service.classifiers.scales import place_new_labels, scale_of, set_scale
from handful.service.classifiers.schemas import Build, ClassifierReply, LogSetting, OptionFields
from handful.service.classifiers.shares import (
    shares_in_force,
    shares_setting,
    shares_today,
    weigh_new_labels,
)
from handful.service.classifiers.store import (
    ServingRecord,
    check_match,
    find,
    find_serving,
    find_version,
    lock,
    log_setting,
    owner_of,
    queue_build,
    rules_of,
)
from handful.service.classifiers.tables import ClassifierRow, Policy, Version
from handful.service.classifiers.target import (
    Changing,
    Named,
    PathName,
    Target,
    VersionNumber,
    no_version,
    not_ready,
)
from handful.service.classifiers.teacher import TeacherSetting, check_teacher, teacher_of
from handful.service.classifiers.waiting import STILL_ADAPTING, WhenBuilt, when_built
