"""What the names and values of columns usually mean."""

import re
import unicodedata
from collections.abc import Sequence
from functools import lru_cache

_ID = "(id|ids|idx|no|nr|num|number|code|key|uuid)"
_USER = "(user|customer|cust|client|member|visitor|buyer|shopper|account|reviewer|reader|listener|viewer)"
_ITEM = "(item|product|prod|article|movie|book|song|track|artist|game|video|business|content|listing|recipe)"
_ACT = (
    "(event|order|ordered|invoice|purchase|purchased|transaction|sale|created|click|clicked|view|viewed"
    "|visit|rating|rated|review|reviewed|interaction|occurred|checkin|unix|epoch)"
)

_UNIT = "(utc|gmt|ms|s|micros)?"
_UNDONE = "(cancell?ed|refunded|returned|voided)"

# For each role, patterns from the surest to the least sure. The first that matches any column decides.
NAMES = {
    "user": (
        f"{_USER}{_ID}|uid|customeruserid",
        f"{_USER}s?",
        f"{_USER}(unique|pseudo|master|external){_ID}|(distinct|domainuser|fullvisitor)id",
        f"username|({_USER}|customeruser|billing|contact)?email(address|billing)?",
        "(anonymous|device|cookie)id",
        "(user)?session(id)?",
    ),
    "item": (
        f"{_ITEM}{_ID}|iid|aid|stockcode|lineitemproductid",
        "(item|lineitem|product|seller|variant)?sku(id|s)?",
        "asin|isbn|ean|gtin|upc|barcode",
        f"{_ITEM}s?|{_ITEM}list",
    ),
    "time": (
        f"{_ACT}?(date|time|datetime|ts|timestamp){_UNIT}|{_ACT}(at|on){_UNIT}|date{_ACT}|created|timeofday|tdat"
        "|unix.*time",
        f".*{_ACT}(date|time|timestamp){_UNIT}|collectortstamp",
        f".*timestamp{_UNIT}",
    ),
    "order": (
        "(order|invoice|receipt|basket|amazonorder|salesorder)(id|uuid|key)",
        "(order|invoice|receipt|basket|bill|ticket)(no|nr|num|number|code|ref)|incrementid",
        f"(transaction|cart){_ID}",
        "order|invoice|receipt|transaction|basket",
        f"(user|ga|domain)?session{_ID}?|visitid",
    ),
    "weight": ("weight",),
    "quantity": ("(lineitem|order|item|product)?(quantity|qty)(ordered|purchased|refund)?",),
    "price": ("(lineitem|unit|item|product)?price",),
    "rating": ("ratings?|stars",),
    "event": ("(event|action|behaviou?r|interaction)(type|name)?",),
    "name": (f"(line)?{_ITEM}(name|title)", "title", f"{_ITEM}?description"),
    "status": (
        "(order|financial|payment|item|line|lineitem|transaction|invoice|fulfill?ment|post)?stat(us|e)",
    ),
    "undone": (f"(is|was)?{_UNDONE}(at|on|date)?|(cancel|cancellation|return|refund)date",),
    "label": ("(is|was)?(label|click|clicked)",),
    "liked": ("(is)?(like|liked)",),
}

CLOCK = re.compile(r"\d{1,2}:\d\d(:\d\d(\.\d+)?)?\s*([ap]m)?", re.IGNORECASE)
DATE = re.compile(r"(\d{4}[-/.]\d\d?[-/.]\d\d?|\d\d?[-/.]\d\d?[-/.]\d\d(\d\d)?)([ T].*)?")
EPOCH = re.compile(r"([89]\d{8}|[12]\d{9})(\d{3}){0,3}(\.\d+)?")
NUMBER = re.compile(r"[-+]?\d+([.,]\d+)?")


def key(name: str) -> str:
    """`User ID`, `userId` and RecBole's `user_id:token` all become `userid`."""
    name = unicodedata.normalize("NFKC", name).casefold().strip()
    return re.sub(r":(token|float)(_seq)?$|[\W_]+", "", name)


def matching(role: str, names: Sequence[str]) -> list[int]:
    """The columns whose names suit a role best."""
    return next(iter(ranked(role, names)), [])


def ranked(role: str, names: Sequence[str]) -> list[list[int]]:
    """All the columns whose names suit a role, in groups from the surest to the least sure."""
    groups: dict[tuple[int, int, int], list[int]] = {}
    for column, name in enumerate(names):
        if (rank := _rank(role, name[:200])) is not None:
            groups.setdefault(rank, []).append(column)
    return [groups[rank] for rank in sorted(groups)]


@lru_cache(maxsize=50_000)
def _rank(role: str, name: str) -> tuple[int, int, int] | None:
    """A nested field, as "order.items.id", also goes by "id" and "item id". Shallow ones come first."""
    path = name.split(".")
    spellings = [name] if len(path) == 1 else [name, path[-1], path[-2].removesuffix("s") + path[-1]]
    for tier, pattern in enumerate(NAMES[role]):
        for way, spelling in enumerate(spellings):
            if re.fullmatch(pattern, key(spelling)):
                return tier, way, len(path) * bool(way)
    return None


def all_like(values: Sequence[str], *patterns: re.Pattern[str]) -> bool:
    """Whether there are values, and each fits one of the patterns."""
    return bool(values) and all(any(p.fullmatch(value.strip()) for p in patterns) for value in values)
