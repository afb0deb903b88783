"""The first rules for cleaning. Versions that learned by them keep their answers, so never edit.

Bundles that clean carry this file, so it imports none of ours.
"""

import re

from mailparser_reply import EmailMessage, EmailReply
from selectolax.lexbor import LexborHTMLParser

LANGUAGES = ("en", "de", "es", "fr", "it", "nl")
MARKUP = re.compile(r"<br\s*/?>|</(?:a|b|body|div|font|html|i|li|p|span|strong|style|td)>", re.I)
UNSEEN = ["head", "script", "style", "template", "title"]
BLOCKS = "blockquote, br, div, h1, h2, h3, h4, h5, h6, hr, li, p, pre, td, th, tr"
FORWARD = re.compile(r"^\W*(?:begin )?forwarded message\W*$", re.I | re.M)
FIELD = re.compile(r"^[> *]*\w+ ?:", re.M)
QUOTED = re.compile(r"^>.*\n?", re.M)
# The reply parser's time grows with the square of a line's length, and of a run of spaces.
PARSED_CHARACTERS, LONG_LINE = 10_000, re.compile(r"(?=.{300})(.{200,299} |.{300})")
SIGN_OFF_WORDS, MESSAGE_WORDS, DISCLAIMER_WORDS = 4, 2, 15


def clean(text: str) -> str:
    """A step that would leave nothing is skipped."""
    for step in (_without_markup, _newest_message):
        text = step(text).strip() or text
    return text


def _without_markup(text: str) -> str:
    if not MARKUP.search(text):
        return text
    page = LexborHTMLParser(" ".join(text.split()) if "<body" in text.lower() else text)
    page.strip_tags(UNSEEN)
    for block in page.css(BLOCKS):
        block.insert_before("\n")
        block.insert_after("\n")
    whole = page.text()
    page.strip_tags(["blockquote"])
    new = page.text()
    return new if new.strip() and not FORWARD.search(whole) else whole


def _newest_message(text: str) -> str:
    """With the message that it forwards, if it forwards one."""
    if "\n" not in text:
        return text
    spaced = re.sub(r"\n{3,}", "\n\n", "\n".join(" ".join(x.split()) for x in text.splitlines()))
    head, tail = spaced[:PARSED_CHARACTERS], spaced[PARSED_CHARACTERS:]
    lines = LONG_LINE.sub("\\1\n", head) + "\n"
    replies = EmailMessage(lines, [*LANGUAGES], keep_hyphen_lists=True).read().replies
    bodies: list[str] = []
    wanted = True
    for reply in replies:
        if not wanted and not _quotes(reply.headers):
            bodies.append(reply.content)
        elif not wanted:
            break
        else:
            bodies.append(FORWARD.sub("", _body(reply)).strip())
            wanted = not bodies[-1] or bool(FORWARD.search(reply.content))
    kept = "\n".join(filter(None, bodies))
    # Only a message that runs to the end of what was parsed goes on beyond it.
    goes_on = tail and kept and head.split()[-3:] == kept.split()[-3:]
    return kept + head[len(head.rstrip()) :] + tail if goes_on else kept


def _quotes(header: str) -> bool:
    """A parcel's "From: Berlin" and "To: Paris" begin no older message."""
    fields = len(FIELD.findall(header))
    return fields == 0 or fields > 2 or "@" in header


def _body(reply: EmailReply) -> str:
    body: str = reply.full_body
    for disclaimer in reply.disclaimers:
        # A short "Warning: mail is down" is the message itself.
        if len(disclaimer.split()) >= DISCLAIMER_WORDS and not body.startswith(disclaimer):
            body = body.replace(disclaimer, "")
    sign_off = reply.signatures.partition("\n")[0]
    unsigned, found, _ = body.partition(
        f"\n{sign_off}\n" if "\n" in reply.signatures else f"\n{sign_off}"
    )
    # "Thanks, but it still crashes" begins like a sign-off.
    signed = sign_off and found and len(sign_off.split()) <= SIGN_OFF_WORDS
    return QUOTED.sub("", unsigned if signed and len(unsigned.split()) >= MESSAGE_WORDS else body)
