"""The device that a fit uses when none is named: a CUDA card if it is large enough and computes correctly."""

from functools import cache

import numpy as np
import torch
from scipy import sparse

from gtnrec.core.console import Console
from gtnrec.core.interactions import Interactions
from gtnrec.core.rows import Rows
from gtnrec.fitting.memory import card_bytes, check_card_memory
from gtnrec.kernels.devices import choose_device
from gtnrec.kernels.graph import Graph
from gtnrec.models.draws import Draws
from gtnrec.models.gtn import Gtn
from gtnrec.models.recipes import Training
from gtnrec.models.specs import MODELS
from gtnrec.models.training.full_batch import FullBatchSoftmax
from gtnrec.models.training.loop import AdamW
from gtnrec.models.training.shard import Shard
from gtnrec.ranking.gpu_lists import top_k_on
from gtnrec.ranking.scorer import Queries, Scorer, hiding
from gtnrec.settings import FitOptions

TOLERANCE = 0.01  # relative; it leaves room for products in TF32, and for none of a wrong kernel's errors


def device_for(log: Interactions, options: FitOptions, settings: Training | None = None) -> str:
    """The device that was named, once it is known to be large enough; or else the best that works."""
    if options.device is not None:
        device = choose_device(options.device)
        if device != "cpu":
            check_card_memory(device, card_bytes(log, options, settings))
        return device
    if not MODELS[options.model].is_one_table or not torch.cuda.is_available():
        return "cpu"
    try:
        check_card_memory("cuda", card_bytes(log, options, settings))
        self_check("cuda")
    except Exception as error:  # Triton, the driver and torch each have errors of their own
        cause = str(error).strip().partition("\n")[0] or type(error).__name__
        Console(options.quiet).print(f"Using the CPU, as the GPU cannot do this work. {cause}")
        return "cpu"
    return "cuda"


@cache
def self_check(device: str) -> None:
    """Raise unless a step of training and some lists come out on the device as they do on the CPU."""
    for found, expected in zip(_small_work(device), _small_work("cpu"), strict=True):
        if not np.linalg.norm(found - expected) <= TOLERANCE * np.linalg.norm(expected):
            raise ArithmeticError("Its results differ from the CPU's.")


def _small_work(device: str) -> list[np.ndarray]:
    """The filter's output, a gradient, the parameters after a step and top scores, on a graph with a hub."""
    random, users, items, dim = np.random.default_rng(0), 80, 48, 64
    has_item = (random.random((users, items)) < 0.1) | (np.arange(items) == 0)
    edges = sparse.csr_array(has_item.astype(np.float32))
    settings = Training(dim=dim, layers=2, negatives=16)
    table = torch.tensor(random.normal(0, 0.05, (users + items, dim)), dtype=torch.float32, device=device)
    model = Gtn(Graph(edges), settings, table, Draws(0, torch.device(device)))
    loss = FullBatchSoftmax(model, Shard())
    negatives = torch.tensor(users + random.integers(items, size=(loss.blocks, 16)), device=device)
    with torch.enable_grad():
        output = model()
        output.backward(loss.gradient(output.detach(), negatives))
    assert model.table.grad is not None
    rows, gradient = output.detach().cpu().numpy(), model.table.grad.cpu().numpy()
    AdamW(model, settings).step(1e-3)

    seen, links = Rows.of(edges), Rows.of((edges.T @ edges).tocsr() / 1000)
    scorer = Scorer(rows[users:], links, np.zeros(items, np.float32))
    lists = top_k_on(device, scorer, Queries(rows[:users], seen, hiding(seen)), 5)
    return [rows, gradient, model.table.detach().cpu().numpy(), lists.scores]
