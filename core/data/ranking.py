"""The fixed random order of unlabelled texts. Every sample of them is a prefix of it."""

import hashlib


def made_up_id(digest: int, copy: int) -> str:
    """For a text without an id of its own. `copy` counts the texts with that digest, from 1."""
    return f"{digest % 2**64:016x}-{copy}"


def rank(digest: int, text_id: str) -> int:
    hashed = hashlib.blake2b(f"{digest}/{text_id}".encode(), digest_size=8).digest()
    return int.from_bytes(hashed, signed=True)
