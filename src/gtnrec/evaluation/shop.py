"""A generated shop whose lists a person can judge: customers keep to a hobby or two."""

import numpy as np
import pandas as pd

from gtnrec.evaluation.noise import add_noise
from gtnrec.io.logs.read import read_log

AISLES = {
    "coffee": "espresso beans, burr grinder, milk jug, moka pot, filters, tamper, cafetiere, kettle",
    "camping": "tent, sleeping bag, camp stove, head torch, roll mat, water filter, tarp, mess tin",
    "baking": "bread flour, loaf tin, banneton, rolling pin, piping bag, cake stand, yeast, whisk",
    "cycling": "bike helmet, inner tube, chain oil, track pump, pannier, bike lock, saddle, mudguards",
    "garden": "trowel, seed tray, watering can, secateurs, compost, tomato seeds, hose reel, plant pots",
    "dogs": "dog lead, chew toy, dog bed, kibble, dog collar, flea comb, ball thrower, dog bowl",
    "painting": "watercolours, easel, sable brush, canvas, palette, sketchbook, oil paints, charcoal",
    "baby": "nappies, baby bottle, cot sheet, rattle, bib, pram liner, baby monitor, teething ring",
    "running": "trail shoes, running socks, energy gels, GPS watch, bum bag, foam roller, shorts, vest",
    "guitar": "guitar strings, capo, plectrums, tuner, guitar strap, amp cable, fuzz pedal, gig bag",
    "sewing": "thread set, fabric shears, pin cushion, bobbins, seam ripper, tape measure, zips, thimble",
    "fishing": "fishing rod, reel, hooks, landing net, bait box, waders, floats, lures",
}
BRANDS = "Alder", "Brook", "Corvid", "Dune", "Ember", "Fell"


def generate_shop(customers: int = 3000, seed: int = 0) -> pd.DataFrame:
    """Half a year of orders: `customer_id, product_id, product_name, timestamp`."""
    random = np.random.default_rng(seed)
    products = pd.DataFrame(
        [
            (aisle, brand, f"{BRANDS[brand]} {good}")
            for aisle, goods in enumerate(AISLES.values())
            for good in goods.split(", ")
            for brand in range(len(BRANDS))
        ],
        columns=["aisle", "brand", "name"],
    )
    aisle, brand = products["aisle"].to_numpy(), products["brand"].to_numpy()
    main, second = random.integers(len(AISLES), size=(2, customers, 1))
    loyal = brand == random.integers(len(BRANDS), size=(customers, 1))
    taste = (aisle == main) + 0.4 * (aisle == second)
    odds = taste * (1 + 4 * loyal) * random.lognormal(0, 0.6, len(products))
    # Racing exponential clocks draws each customer's products without repeats.
    order = np.argsort(random.exponential(size=odds.shape) / (odds + 1e-9), axis=1)
    bought = np.clip(random.lognormal(2.5, 0.4, (customers, 1)), 5, 40)
    customer, position = np.nonzero(np.arange(len(products)) < bought)
    product = order[customer, position]
    seconds = random.integers(182 * 86_400, size=len(customer))
    return pd.DataFrame(
        {
            "customer_id": [f"C{number + 1:04}" for number in customer],
            "product_id": [f"P{number + 1:03}" for number in product],
            "product_name": products["name"].to_numpy()[product],
            "timestamp": pd.Timestamp("2025-01-01") + pd.to_timedelta(seconds, unit="s"),
        }
    )


def with_planted_noise(orders: pd.DataFrame, seed: int = 0) -> pd.DataFrame:
    """Add random clicks, a dozen bait products and bots. An `origin` column tells each row's kind."""
    log, parts = read_log(orders)[0], [orders.assign(origin="real")]
    for origin, kind, share in (
        ("random click", "uniform", 0.05),
        ("bait", "bait", 0.15),
        ("bot", "bots", 0.05),
    ):
        log, added = add_noise(log, kind, share, seed, bait_items=12)
        new = log.select_edges(added)
        assert new.item_names is not None
        columns = new.users.ids[new.user], new.items.ids[new.item], new.item_names[new.item]
        values = *columns, pd.to_datetime(new.time, unit="us")
        parts.append(pd.DataFrame(dict(zip(orders, values, strict=True))).assign(origin=origin))
    return pd.concat(parts, ignore_index=True)
