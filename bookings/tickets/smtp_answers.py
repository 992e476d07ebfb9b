"""Reads a mail server's refusal: is it about this one mail, or would it meet the others too?"""

import re

TOO_LARGE = 552
# The server is closing, or wants a login, TLS or a better greeting first (RFC 5321, 4954 and 3207).
_OF_THE_SESSION = {421, 432, 454, 503, 504, 521, 530, 534, 535, 538}
# RFC 3463's subject and detail, as in "5.1.1".
_STATUS = re.compile(r"\b[45]\.(\d{1,3}\.\d{1,3})\b(?!\.\d)")
# No such mailbox or domain; a mailbox that is closed or full; a mail that is too large.
_STATUS_OF_THE_MAIL = re.compile(r"1\.([12346]|10)|2\.[123]|3\.4")
# The sender's address, the mail system, congestion, and policy.
_STATUS_OF_THE_SERVER = re.compile(r"1\.[78]|[37]\.\d+|4\.5")
# Many servers give no status, or 5.0.0 for everything.
_WORDS_OF_THE_SENDER = re.compile(r"relay|sender|sending|sendas|submission|from address|auth|not verified")
# Servers refuse this machine's name, address or want of TLS only when they hear the recipient.
_WORDS_OF_THE_MACHINE = re.compile(
    r"\b(helo|ehlo|ip|tls|dns|rdns|ptr|spf|rbl|dnsbl)\b|client host|\blisted|encrypt|spam|reputation"
)
_WORDS_OF_THE_MAILBOX = re.compile(r"mailbox|no such|unknown (user|recipient)|user unknown|gr[ea]ylist")
_WORDS_OF_THE_ACCOUNT = re.compile(
    r"quota|limit|\brate\b|too many|exceeded|credit|account|suspended|log ?in|block|blacklist|not allowed"
)
_ADDRESS = re.compile(r"\S+@\S+")


def is_about_the_mail(code: int, text: str, *, at_recipient: bool) -> bool:
    """In doubt it is not: a mail that waits can still be sent, and one that was given up is not."""
    if code in _OF_THE_SESSION:
        return False
    words = without_addresses(text).lower()
    status = found[1] if (found := _STATUS.search(words)) else ""
    if _STATUS_OF_THE_MAIL.fullmatch(status):
        return "submission" not in words
    if _STATUS_OF_THE_SERVER.fullmatch(status) or _WORDS_OF_THE_SENDER.search(words):
        return False
    if _WORDS_OF_THE_MACHINE.search(words):
        return False
    if _WORDS_OF_THE_MAILBOX.search(words) or (code == TOO_LARGE and re.search("size|large|big", words)):
        return True
    return code >= 500 and (at_recipient or code == TOO_LARGE) and not _WORDS_OF_THE_ACCOUNT.search(words)


def without_addresses(text: str) -> str:
    return _ADDRESS.sub("[address]", text)
