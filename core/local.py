"""The released import path of `handful.local.LocalClassifier`. Nothing in Handful imports it."""

from handful.local import LocalClassifier

__all__ = ["LocalClassifier"]
