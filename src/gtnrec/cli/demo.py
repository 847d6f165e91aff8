"""`gtnrec demo`."""

import gtnrec


def demo() -> None:
    """Fit a generated shop and show lists that you can judge."""
    from gtnrec.data.shop import generate_shop

    orders = generate_shop()
    model = gtnrec.fit(orders)
    for customer in orders["customer_id"].unique()[:3]:
        bought = orders.loc[orders["customer_id"] == customer, "product_name"]
        print(f"\n{customer} bought: {', '.join(bought)}")
        print(f"  Recommended: {', '.join(model.recommend([customer], k=5)['item_name'])}")
    print()
    for product in orders.drop_duplicates("product_id").iloc[[0, 200, 400]].itertuples():
        alike = model.similar([product.product_id], k=4)["item_name"]
        print(f"Like {product.product_name}: {', '.join(alike)}")
