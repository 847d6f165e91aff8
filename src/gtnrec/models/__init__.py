"""Trainable models. Each maps its parameters to one table of (users + items) × d embeddings."""

from gtnrec.models.base import Model
from gtnrec.models.dgcf import Dgcf
from gtnrec.models.embedding import Gtn, LightGcn, Mf
from gtnrec.models.gcmc import GcMc
from gtnrec.models.multvae import MultVae
from gtnrec.models.neucf import NeuCf
from gtnrec.models.ngcf import Ngcf

MODELS: dict[str, type[Model]] = {
    "gtn": Gtn,
    "lightgcn": LightGcn,
    "mf": Mf,
    "neucf": NeuCf,
    "gcmc": GcMc,
    "ngcf": Ngcf,
    "multvae": MultVae,
    "dgcf": Dgcf,
}
