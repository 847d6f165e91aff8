"""What `fit` says at its end, so that a user can tell whether the model is any good."""

from typing import Any

from gtnrec.data.splits import RULES
from gtnrec.data.summary import counted
from gtnrec.fitting.calibration import K


def closing_lines(info: dict[str, Any]) -> list[str]:
    lines = []
    if info.get("set_aside"):
        lines.append(
            f"Set aside {info['set_aside']:,} unreliable pairs ({info['set_aside'] / info['pairs']:.1%}), "
            "and weighed the others by their reliability. All still count as seen, and towards popularity."
        )
    if regardless := info.get("items_regardless_of_taste"):
        lines.append(
            f"Taken regardless of taste, as staples, promotions and bait are: {counted(regardless, 'item')}. "
            "`gtnrec audit --items` names them, and --exclude takes any of them out."
        )
    if found := info.get("validation"):
        lines.append(
            f"Validation on {RULES[found['split']]} ({found['users']:,} users): "
            f"recall@{K} {found['recall']:.4f} against popularity's {found['popularity_recall']:.4f}, "
            f"NDCG@{K} {found['ndcg']:.4f} against {found['popularity_ndcg']:.4f}."
        )
        if found["split"] == "random":
            lines.append(
                "Random pairs are easier to predict than future ones. A time column gives a truer score."
            )
    elif info["recipe"] == "auto":
        lines.append("The log is too small to validate on, so the signals have fixed weights.")
    if shares := info.get("shares"):
        names = {"vectors": info["model"].upper(), "item_to_item": "item-to-item"}
        parts = ", ".join(f"{names.get(name, name)} {share:.0%}" for name, share in shares.items())
        lines.append(f"Share of each signal in the lists: {parts}.")
    if "clipped_share" in info:
        lines.append(
            f"Entries that clipped at lam = {info['training']['lam']:.3g}: {info['clipped_share']:.2%}."
        )
    return [*lines, f"Fitted in {info['seconds']:.1f} s."]
