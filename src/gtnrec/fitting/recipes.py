"""The training settings of each model and plain recipe. All were chosen on validation splits."""

from dataclasses import replace

from gtnrec.settings import Training

SOFTMAX = Training(
    layers=2,
    epochs=20,
    steps_per_epoch=6,
    negatives=2048,
    spread=0.035,
    decay=0.07,
    momentum=0.88,
    temperature=0.105,
    contrast=1.15,
    user_power=-0.2,
    negative_power=0.8,
)
BPR = Training(
    loss="bpr",
    bpr_negatives=64,
    epochs=64,
    steps_per_epoch=6,
    lr=0.2,
    spread=0.1,
    decay=0.0,
    l2=2.5e-4,
    ssl_weight=0.01,
    momentum=0.7,
)
# The filter shrinks its input less than LightGCN's mean does, and wants less of a penalty.
GTN = replace(BPR, l2=1e-4)
# With no graph to smooth it, MF needs a far stronger penalty.
MF = replace(BPR, epochs=40, lr=0.1, l2=1e-2)
# What GC-MC, NGCF and NeuCF start from.
PRETRAINING = replace(MF, epochs=20)
_SMALL = replace(BPR, dim=64)
BASELINES = {
    "neucf": replace(
        _SMALL, epochs=4, steps_per_epoch=100, lr=0.002, l2=1.5e-3, bpr_negatives=3, momentum=0.9
    ),
    "gcmc": replace(_SMALL, epochs=50, lr=0.025, l2=1e-5, dropout=0.3),
    "ngcf": replace(_SMALL, epochs=24, lr=0.05, l2=5e-3, dropout=0.1),
    "dgcf": replace(_SMALL, layers=1, epochs=64, lr=0.15, l2=1.5e-3),
    "multvae": replace(
        BPR,
        loss="multinomial",
        dim=600,
        epochs=10,
        steps_per_epoch=15,
        lr=0.008,
        momentum=0.9,
        spread=0.007,
        dropout=0.5,
    ),
}


def settings_for(model: str, recipe: str | None) -> Training:
    if recipe == "softmax":
        return SOFTMAX
    return {"gtn": GTN, "mf": MF, **BASELINES}.get(model, BPR)
