"""Keeps the secrets in a camera's address out of everything that foreact shows or writes.

Every `ForeactError` and every line of the log passes through here, so no caller has to remember.
"""

import re
from collections.abc import Iterable

_SCHEME = r"[a-z][a-z0-9+.-]+://|(?:rtsp|rtmp|http)s?:[/\\](?!/)"  # a `Path` drops one slash
_KEYS = r"pass(?:wo?r?d)?|[a-z_]{0,9}(?:pwd?|_pass|password|secret)|loginpas"
_ADDRESS = re.compile(
    r"""[\s'"<]*(?:[a-z][a-z0-9+.-]+://|(?:rtsp|rtmp|http)s?(?::|//)|[\d.]{7,}:\d+/"""
    rf"|(?![a-z]:[/\\])(?:://|//)?[^/\\:]*:.*@|.*[?&/;](?:{_KEYS}|token|key|auth)=)",
    re.IGNORECASE | re.DOTALL,
)
_END = r"""[^\s'".,:;)\]]"""
# A password may hold spaces, so after `user:` all goes up to the last @, unless a port follows.
_URL = re.compile(
    rf"(?<![a-z0-9+.-])(?:{_SCHEME})(?:[^\s/:@]+:(?!\d+(?:/\*\*\*|:\s)|\s).{{0,999}}@)?\S*{_END}",
    re.IGNORECASE,
)
_LOGIN = re.compile(r"""(?<![\w.%+-])[\w.%+-]+(?<!\b[A-Za-z]):(?!//|\s)\S{0,999}@(?=[\w\[])""")
_QUERY = re.compile(rf"([?&/;_](?:{_KEYS})=)\S*{_END}", re.IGNORECASE)
_TOKEN = re.compile(rf"([?&](?:token|key|auth)=)\S*{_END}", re.IGNORECASE)
_PARTS = re.compile(r"([a-z][a-z0-9+.-]*://)?([^/?#]*)(.*)", re.IGNORECASE | re.DOTALL)
_HOST = re.compile(r"(?:[\w.-]+|\[[0-9a-f:.]+\])(?::\d{1,5})?", re.IGNORECASE)


def is_address(text: str) -> bool:
    """Whether `text` is a URL, or a mistyped one."""
    return bool(_ADDRESS.match(text))


def may_hold_secret(text: str) -> bool:
    """Whether `text` is, or holds, an address with more to it than a host."""
    if is_address(text):
        return public_name(text) != text.rstrip("/")
    return _URL.sub(lambda found: public_name(found[0]), text) != text


def masked(message: str, typed: Iterable[str] = ()) -> str:
    """`message`, with each URL cut down to its public name. `typed` may be quoted in it."""
    for text in filter(may_hold_secret, typed):
        for quoted in (text, repr(text)[1:-1]):
            message = message.replace(quoted, public_name(text))
    message = _URL.sub(lambda found: public_name(found[0]), message)
    return _TOKEN.sub(r"\1***", without_passwords(message))


def without_passwords(message: str) -> str:
    """Leaves the rest of each address, such as the live page's, which the user must open."""
    return _LOGIN.sub("***@", _QUERY.sub(r"\1***", message))


def public_name(address: str) -> str:
    """The scheme and the host alone. Many cameras put their token in the path, so that goes too."""
    scheme, authority, rest = _PARTS.findall(address)[0]
    host = authority.rpartition("@")[2]
    # With an @ further on, what looks like the host may be the start of a password.
    if "@" in rest or not _HOST.fullmatch(host):
        return f"{scheme}***"
    return f"{scheme}{host}{'/***' if rest.strip('/') else ''}"
