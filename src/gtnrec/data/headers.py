"""What the names and values of columns usually mean."""

import re
import unicodedata
from collections.abc import Sequence

_ID = "(id|ids|idx|no|nr|num|number|code|key|uuid)"
_USER = "(user|customer|cust|client|member|visitor|buyer|shopper|account|reviewer|reader|listener|viewer)"
_ITEM = "(item|product|prod|article|movie|book|song|track|artist|game|video|business|content|listing|recipe)"
_ACT = (
    "(event|order|ordered|invoice|purchase|purchased|transaction|sale|created|click|clicked|view|viewed"
    "|visit|rating|rated|review|reviewed|interaction|occurred|checkin|unix|epoch)"
)

# For each role, patterns from the surest to the least sure. The first that matches any column decides.
NAMES = {
    "user": (f"{_USER}{_ID}|uid", f"{_USER}s?", "username|(customer|user)?email(address)?", "session(id)?"),
    "item": (f"{_ITEM}{_ID}|iid|stockcode|(item|lineitem|product)?sku(id)?|asin|isbn", f"{_ITEM}s?"),
    "time": (
        f"{_ACT}?(date|time|datetime|ts)(utc|ms|s)?|{_ACT}(at|on)|.*timestamp(utc|ms|s)?|created|timeofday",
    ),
    "weight": ("weight",),
    "quantity": ("(lineitem|order)?(quantity|qty)",),
    "order": (f"(order|invoice|receipt|transaction|basket|cart){_ID}?",),
    "price": ("(lineitem|unit|item|product)?price",),
    "rating": ("ratings?|stars",),
    "event": ("(event|action|behaviou?r|interaction)(type|name)?",),
    "name": (f"(line)?{_ITEM}(name|title)", "title", f"{_ITEM}?description"),
}

CLOCK = re.compile(r"\d{1,2}:\d\d(:\d\d(\.\d+)?)?\s*([ap]m)?", re.IGNORECASE)
DATE = re.compile(r"(\d{4}[-/.]\d\d?[-/.]\d\d?|\d\d?[-/.]\d\d?[-/.]\d\d(\d\d)?)([ T].*)?")
EPOCH = re.compile(r"([89]\d{8}|[12]\d{9})(\d{3}){0,3}(\.\d+)?")
NUMBER = re.compile(r"[-+]?\d+([.,]\d+)?")


def key(name: str) -> str:
    """`User ID`, `userId` and RecBole's `user_id:token` all become `userid`."""
    name = unicodedata.normalize("NFKC", name).casefold().strip()
    return re.sub(r":(token|float)$|[\W_]+", "", name)


def matching(role: str, names: Sequence[str]) -> list[int]:
    """The columns whose names suit a role best."""
    for pattern in NAMES[role]:
        if found := [column for column, name in enumerate(names) if re.fullmatch(pattern, key(name))]:
            return found
    return []


def all_like(values: Sequence[str], *patterns: re.Pattern[str]) -> bool:
    """Whether there are values, and each fits one of the patterns."""
    return bool(values) and all(any(p.fullmatch(value.strip()) for p in patterns) for value in values)
