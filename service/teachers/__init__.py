"""Teachers: models that answer what a classifier is unsure of, and label its stored texts."""

from handful.service.teachers.actions import Teaching
from handful.service.teachers.books import Books
from handful.service.teachers.calling import Teachers
from handful.service.teachers.cascade import Cascade, Source
from handful.service.teachers.homes import TEACHER_ANSWERS
from handful.service.teachers.jobs import run_teaching
