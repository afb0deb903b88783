"""Erase one person from all that a tenant has stored."""

from handful.service.erasures.actions import Erasures
from handful.service.erasures.caches import LOOK_SECONDS, CacheWatch
from handful.service.erasures.homes import HOMES
from handful.service.erasures.jobs import ERASURES, run_erasure
