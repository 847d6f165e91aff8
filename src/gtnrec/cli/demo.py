"""`gtnrec demo`."""

import gtnrec


def demo() -> None:
    """Fit a generated shop and show lists that you can judge, and planted noise being found."""
    from gtnrec.evaluation.shop import generate_shop, with_planted_noise

    orders = with_planted_noise(generate_shop())
    table = gtnrec.audit(orders, quiet=True)
    print("What the audit flags, of the rows that were planted and of the real ones:")
    found = orders.merge(table, left_on=["customer_id", "product_id"], right_on=["user_id", "item_id"])
    for origin, flags in found.groupby("origin")["suspect"]:
        print(f"  {origin:<14}{flags.sum():>6,} of {len(flags):>6,} ({flags.mean():.0%})")
    bots, bait = (gtnrec.summarise_audit(table, by).query("suspect") for by in ("user_id", "item_id"))
    print(f"  {len(bots)} suspect users, such as {', '.join(bots['user_id'][:3])}")
    print(f"  {len(bait)} suspect items, such as {', '.join(bait['item_name'][:3])}")
    print("\nThe owner knows that those items were never promoted, and so fits without them.\n")

    model = gtnrec.fit(orders, exclude=bait["item_id"])
    for customer in orders["customer_id"].unique()[:3]:
        own = orders[orders["customer_id"] == customer]
        real = own["origin"] == "real"
        print(f"\n{customer} bought: {', '.join(own['product_name'][real])}")
        print(f"  Planted noise: {', '.join(own['product_name'][~real]) or 'none'}")
        print(f"  Recommended: {', '.join(model.recommend([customer], k=5)['item_name'])}")
    print()
    products = orders[~orders["product_id"].isin(bait["item_id"])].drop_duplicates("product_id")
    for product in products.iloc[[0, 200, 400]].itertuples():
        alike = model.similar([product.product_id], k=4)["item_name"]
        print(f"Like {product.product_name}: {', '.join(alike)}")
