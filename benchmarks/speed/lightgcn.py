"""One LightGCN training step beside PyTorch Geometric's: 64 dimensions, 3 layers, 2,048 triples, Adam.

It needs `pip install torch-geometric`.
"""

from dataclasses import replace

import torch

from benchmarks.harness.timing import median_seconds
from gtnrec.kernels.graph import Graph
from gtnrec.models.recipes import BPR
from gtnrec.models.specs import MODELS
from gtnrec.models.training.loop import AdamW, Bpr
from gtnrec.models.training.shard import Shard
from gtnrec.models.training.trainer import Task, Trainer

BATCH = 2048


def ours(matrix):
    settings = replace(BPR, dim=64, batch_size=BATCH, bpr_negatives=1, lr=1e-3)
    model = Task(Trainer(MODELS["lightgcn"]), Graph(matrix), settings).untrained()
    batches, optimiser = Bpr(model, Shard()).epoch(0), AdamW(model, settings)
    return lambda: (next(batches), optimiser.step(settings.lr))


def geometric(matrix, tuned):
    """As its examples use it; or tuned, with a CSR adjacency that is normalised once, and fused Adam."""
    torch.jit.script = lambda code: code  # it calls this on import, for other layers. torch no longer has it
    from torch_geometric.nn import LightGCN
    from torch_geometric.nn.conv.gcn_conv import gcn_norm
    from torch_geometric.utils import to_torch_csr_tensor

    users, nodes = matrix.shape[0], sum(matrix.shape)
    pairs = torch.stack([torch.from_numpy(end).long() for end in matrix.tocoo().coords])
    pairs[1] += users
    graph = torch.cat([pairs, pairs.flip(0)], 1)
    if tuned:
        graph = to_torch_csr_tensor(*gcn_norm(graph, num_nodes=nodes, add_self_loops=False), size=nodes)
    model = LightGCN(nodes, 64, 3, normalize=not tuned)
    optimiser = torch.optim.Adam(model.parameters(), 1e-3, fused=tuned)

    def step():
        own = pairs[:, torch.randint(pairs.shape[1], (BATCH,))]
        both = torch.cat([own, torch.stack([own[0], torch.randint(users, nodes, (BATCH,))])], 1)
        optimiser.zero_grad()
        model.recommendation_loss(*model(graph, both).chunk(2), node_id=both.unique()).backward()
        optimiser.step()

    return step


def lightgcn(given):
    matrix = given.data_set("gowalla").matrix()
    own = median_seconds(ours(matrix), 30)
    for tuned in (False, True):
        peer = median_seconds(geometric(matrix, tuned), 3)
        yield {
            "peer": "tuned" if tuned else "as documented",
            "ours_ms": 1e3 * own,
            "peer_ms": 1e3 * peer,
            "speedup": peer / own,
        }
