"""`compare` on generated logs of unusual shapes: is the default ever behind a baseline?"""

import numpy as np
from scipy import sparse

import gtnrec

# users, items, mean items a user, the power of popularity, the share of picks that ignore taste
SHAPES = {
    "dense and small": (300, 120, 35, 0.5, 0.3),
    "very sparse": (20_000, 8000, 2.5, 0.8, 0.2),
    "far more items than users": (400, 30_000, 120, 0.7, 0.2),
    "one dominant item": (4000, 1500, 10, 0.7, 0.2),
    "mostly bestsellers": (5000, 2000, 15, 1.0, 0.8),
}
TASTES = 20


def generate(name, users, items, size, power, careless):
    random = np.random.default_rng(0)
    user = np.repeat(np.arange(users), 1 + random.geometric(1 / (size - 1), users))
    popularity = np.arange(1, items + 1) ** -power
    item = random.choice(items, len(user), p=popularity / popularity.sum())
    aisle, taste = random.integers(TASTES, size=items), random.integers(TASTES, size=(users, 2))
    wanted = np.where(
        random.random(len(user)) < careless, -1, taste[user, random.integers(2, size=len(user))]
    )
    for each in range(TASTES):
        odds = popularity * (aisle == each)
        if odds.any():
            item[wanted == each] = random.choice(items, np.sum(wanted == each), p=odds / odds.sum())
    if name == "one dominant item":
        fans = np.flatnonzero(random.random(users) < 0.85)
        user, item = np.concatenate([user, fans]), np.concatenate([item, 0 * fans])
    return sparse.csr_array((np.ones(len(user)), (user, item)), (users, items)) > 0


def shapes(_):
    for name, shape in SHAPES.items():
        table = gtnrec.compare(generate(name, *shape), quiet=True).table
        best = table.loc[table["recall"][1:].idxmax()]
        gap = {
            "best_less_default": best["difference"],
            "margin": best["difference_high"] - best["difference"],
        }
        yield {
            "shape": name,
            "default": table["recall"][0],
            "best": best["model"],
            "best_recall": best["recall"],
            **gap,
        }
