"""One entry for each model. Nothing else in the project lists them, and reading this needs no torch."""

from collections.abc import Callable
from dataclasses import dataclass, field
from pkgutil import resolve_name
from typing import Any

from gtnrec.models.recipes import BPR, DGCF, GCMC, GTN, MF, MULTVAE, NEUCF, NGCF, SOFTMAX, Training


@dataclass(frozen=True)
class ModelSpec:
    name: str
    network: str | None = None  # its subclass of `base.Model` as "module:class", if it trains embeddings
    signal: str = "inner_product"  # what it ranks by, unless its recipe is auto
    # The training settings of each recipe, the default recipe first. None stands for "it takes no recipe",
    # and auto has no settings here, as it chooses them for the log.
    recipes: dict[str | None, Training | None] = field(default_factory=lambda: {None: None})
    is_one_table: bool = False  # its only parameters are E_in, whose columns it treats independently
    uses: tuple[str, ...] = ()  # which of the settings layers, lam and ssl it reads
    has_score_form: bool = True  # if not, only `reproduce` can train it
    tables: tuple[int, int] = (7, 0)  # of nodes × d floats at the peak of a step; and more for each layer

    @property
    def default_recipe(self) -> str | None:
        return next(iter(self.recipes))

    @property
    def can_update(self) -> bool:
        """Whether it can take a slice: by going on from its parameters, or as it has none."""
        return self.is_one_table or self.network is None

    def network_class(self) -> Any:
        assert self.network is not None
        return resolve_name(self.network)

    def training(self, recipe: str | None) -> Training:
        """The settings of a recipe other than auto."""
        settings = self.recipes[recipe]
        assert settings is not None
        return settings


_SPECS = (
    ModelSpec(
        "gtn",
        "gtnrec.models.gtn:Gtn",
        recipes={"auto": None, "softmax": SOFTMAX, "bpr": GTN},
        is_one_table=True,
        uses=("layers", "lam", "ssl"),
    ),
    ModelSpec(
        "lightgcn",
        "gtnrec.models.gtn:LightGcn",
        recipes={"bpr": BPR, "auto": None, "softmax": SOFTMAX},
        is_one_table=True,
        uses=("layers", "ssl"),
    ),
    ModelSpec(
        "mf", "gtnrec.models.gtn:Mf", recipes={"bpr": MF, "auto": None, "softmax": SOFTMAX}, is_one_table=True
    ),
    ModelSpec("neucf", "gtnrec.models.neucf:NeuCf", recipes={"bpr": NEUCF}, has_score_form=False),
    ModelSpec("gcmc", "gtnrec.models.gcmc:GcMc", recipes={"bpr": GCMC}, tables=(12, 0)),
    ModelSpec("ngcf", "gtnrec.models.ngcf:Ngcf", recipes={"bpr": NGCF}, uses=("layers",), tables=(8, 10)),
    ModelSpec("multvae", "gtnrec.models.multvae:MultVae", recipes={None: MULTVAE}, tables=(10, 0)),
    ModelSpec("dgcf", "gtnrec.models.dgcf:Dgcf", recipes={"bpr": DGCF}, uses=("layers",), tables=(10, 14)),
    ModelSpec("ease", signal="plain_ease"),
    ModelSpec("popularity", signal="user_count"),
)
MODELS = {spec.name: spec for spec in _SPECS}


def names(having: Callable[[ModelSpec], object]) -> list[str]:
    """The names of the models for which `having` is true."""
    return [name for name, spec in MODELS.items() if having(spec)]
