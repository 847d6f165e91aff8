"""Lines of an order that are not products: postage, fees, discounts and adjustments."""

import re

import numpy as np

from gtnrec.core.interactions import Interactions
from gtnrec.io.tables.headers import key

_KIND = (
    "(standard|express|expedited|priority|economy|free|flatrate|nextday|sameday|overnight|ground|local"
    "|domestic|international|dotcom|home|extra|additional|sales|order|manual|uk|eu|us)"
)
_SERVICE = "(postage|shipping|carriage|freight|delivery|handling|versand|porto)"
_COST = "(charge|surcharge|fee|cost|kosten)s?"
# Each is matched against a whole name in lower case, without spaces and punctuation.
_CHARGES = (
    f"{_KIND}*{_SERVICE}((and)?(handling|packing|packaging))?({_COST}|insurance|protection)?",
    f"{_KIND}*(discount|tax|vat|gratuity|adjustment|rounding|{_COST})",
    f"(bank|card|creditcard|payment|paypal|amazon|ebay|service|processing|transaction|packing|packaging"
    f"|restocking|fuel|customs|cod|late|admin|booking){_COST}",
    "[a-z]{0,6}commission",
    "manual|(adjust)?baddebt",
)
_CHARGE = re.compile("|".join(_CHARGES))


def find_charges(log: Interactions) -> np.ndarray:
    """For each item, whether its whole name is that of a charge. An item with no name goes by its id."""
    names = [""] * len(log.items) if log.item_names is None else log.item_names
    labels = (name or str(id_) for name, id_ in zip(names, log.items.ids.tolist(), strict=True))
    return np.array([_CHARGE.fullmatch(key(label)) is not None for label in labels], bool)
