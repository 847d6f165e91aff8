"""The figures that the paper prints (Tables 2 to 4), for its data sets in this order."""

DATA = "gowalla", "yelp2018", "amazon-book", "lastfm"
# Recall@20 and NDCG@20, in ten-thousandths.
_OVERALL = {
    "mf": ((1299, 1110), (436, 353), (252, 198), (725, 614)),
    "neucf": ((1406, 1211), (450, 364), (259, 202), (723, 637)),
    "gcmc": ((1395, 1204), (462, 379), (288, 224), (804, 736)),
    "ngcf": ((1560, 1324), (581, 475), (338, 266), (774, 693)),
    "multvae": ((1641, 1335), (584, 450), (407, 315), (780, 700)),
    "dgcf": ((1794, 1521), (640, 522), (399, 308), (794, 748)),
    "lightgcn": ((1823, 1553), (649, 525), (420, 327), (850, 760)),
    "gtn": ((1870, 1588), (679, 554), (450, 346), (932, 857)),
}
_OTHER_DEPTHS = {
    ("ngcf", 1): ((1548, 1306), (544, 439), (310, 240), (751, 671)),
    ("ngcf", 2): ((1525, 1313), (569, 463), (328, 252), (766, 681)),
    ("ngcf", 4): ((1564, 1321), (568, 461), (344, 261), (726, 652)),
    ("ngcf", 5): ((1465, 1220), (557, 452), (322, 247), (670, 607)),
    ("lightgcn", 1): ((1753, 1490), (628, 517), (381, 298), (865, 777)),
    ("lightgcn", 2): ((1752, 1524), (622, 505), (413, 312), (874, 788)),
    ("lightgcn", 4): ((1818, 1532), (650, 523), (404, 311), (822, 736)),
    ("lightgcn", 5): ((1742, 1464), (627, 509), (388, 299), (768, 685)),
    ("gtn", 1): ((1789, 1499), (600, 493), (443, 341), (888, 806)),
    ("gtn", 2): ((1863, 1576), (647, 528), (455, 351), (913, 831)),
    ("gtn", 4): ((1842, 1531), (663, 535), (418, 322), (928, 850)),
    ("gtn", 5): ((1789, 1475), (637, 511), (391, 300), (921, 843)),
}
_SPARSITY = {"ngcf": (450, 289, 403, 835), "lightgcn": (170, 170, 233, 218), "gtn": (1241, 1424, 2612, 2282)}


def accuracy(data: str, model: str, layers: int = 3) -> dict[str, float]:
    """Empty for a data set that the paper does not have."""
    if data not in DATA:
        return {}
    recall, ndcg = (_OVERALL[model] if layers == 3 else _OTHER_DEPTHS[model, layers])[DATA.index(data)]
    return {"paper_recall": recall / 1e4, "paper_ndcg": ndcg / 1e4}


def sparsity(data: str, model: str) -> dict[str, float]:
    return {"paper_share": _SPARSITY[model][DATA.index(data)] / 1e4} if data in DATA else {}
