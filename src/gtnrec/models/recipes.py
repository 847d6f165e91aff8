"""How embeddings are trained. Every value here was chosen on validation splits of Gowalla and Yelp2018."""

from dataclasses import dataclass, replace


@dataclass(frozen=True)
class Training:
    """The first twelve are described in `settings.TrainingOptions`, through which users can replace them."""

    dim: int = 256
    layers: int = 3
    lam: float = 4.0
    epochs: int = 16
    batch_size: int | None = None
    lr: float = 0.02
    schedule: str = "cosine"
    momentum: float = 0.5
    dropout: float = 0.0
    l2: float = 1e-4
    bpr_negatives: int = 1
    ssl: bool = False

    ssl_weight: float = 0.1
    loss: str = "softmax"
    steps_per_epoch: int = 4  # without a batch size; a constant number of steps keeps training linear
    final_lr: float = 0.0  # the share of `lr` at which the cosine ends
    init_std: float = 0.05
    weight_decay: float = 0.25  # AdamW's
    # The softmax loss
    is_full_batch: bool = False  # one step an epoch, unless there is a batch size
    negatives: int = 8192
    negative_power: float = 0.75  # negatives are drawn in proportion to degree to this power
    temperature: float = 0.13
    contrast: float = 1.35  # the weight of the log-sum-exp term
    user_power: float = 0.0  # an interaction weighs its user's degree to this power
    # The multinomial loss
    divergence: float = 0.4  # Mult-VAE's β, reached half-way through training


SOFTMAX = Training(
    layers=2,
    epochs=20,
    steps_per_epoch=6,
    negatives=2048,
    init_std=0.035,
    weight_decay=0.07,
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
    init_std=0.1,
    weight_decay=0.0,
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
NEUCF = replace(_SMALL, epochs=4, steps_per_epoch=100, lr=0.002, l2=1.5e-3, bpr_negatives=3, momentum=0.9)
GCMC = replace(_SMALL, epochs=50, lr=0.025, l2=1e-5, dropout=0.3)
NGCF = replace(_SMALL, epochs=24, lr=0.05, l2=5e-3, dropout=0.1)
DGCF = replace(_SMALL, layers=1, epochs=64, lr=0.15, l2=1.5e-3)
MULTVAE = replace(
    BPR,
    loss="multinomial",
    dim=600,
    epochs=10,
    steps_per_epoch=15,
    lr=0.008,
    momentum=0.9,
    init_std=0.007,
    dropout=0.5,
)
