"""Cohere's and Hugging Face's formats."""

from handful.service.other_clients.inline import Inline
