"""Training the next-item model with a sampled softmax, on windows of consecutive events."""

from collections.abc import Callable

import numpy as np
import torch
from torch import Tensor

from gtnrec.core.arrays import slices
from gtnrec.core.history import MOST_STEPS, STEP_WEIGHTS
from gtnrec.core.sequence import EventSequence
from gtnrec.models.base import unit
from gtnrec.models.draws import Draws
from gtnrec.models.next_item import Encoder, NextTraining
from gtnrec.models.recipes import Training
from gtnrec.models.training.full_batch import LOGITS_AT_ONCE
from gtnrec.models.training.fused import add_rows
from gtnrec.models.training.loop import AdamW

WINDOW = 32  # events that are predicted together
BLOCK = 256  # examples that share their negatives
WARM_UP_STEPS = 5
MOMENTUM = 0.9


def train_next_item(
    sequence: EventSequence,
    odds: np.ndarray,
    vectors: np.ndarray,
    encoder: Encoder | None,
    settings: NextTraining,
    draws: Draws,
    advance: Callable[[float], None],
) -> tuple[np.ndarray, Encoder]:
    """Train on from the items' unit vectors, (items, d), and an encoder, or a new one. Returns both.

    `odds`, (events,), says how often each event is to be predicted, beside the others.
    """
    model = _Model(vectors, encoder, settings, draws)
    windows, items = _Windows(sequence, draws.device), len(vectors)
    degree = np.bincount(sequence.item, minlength=items)
    negative_odds = _cumulative(np.where(degree > 0, degree**settings.negative_power, 0), draws.device)
    blocks, steps = max(1, settings.batch_size // BLOCK), max(1, settings.examples // settings.batch_size)
    centres = _spread(_cumulative(odds, draws.device), steps, settings.batch_size // WINDOW, draws)

    adam = Training(momentum=MOMENTUM, weight_decay=settings.weight_decay)
    optimisers = (AdamW(model.items, adam), settings.lr), (AdamW(model.encoder, adam), settings.encoder_lr)
    for step, chosen in enumerate(centres):
        negatives = _stratified(negative_odds, blocks, settings.negatives, draws)
        model.set_gradients(
            *windows.around(chosen), negatives, model.draw_dropout(len(chosen) * windows.length)
        )
        pace = min((step + 1) / WARM_UP_STEPS, 1, 1.5 * (1 - step / steps))
        for optimiser, lr in optimisers:
            optimiser.step(lr * pace)
        advance(1 / steps)
    return model.arrays()


@torch.no_grad()
def softmax_gradients(users: Tensor, targets: Tensor, negatives: Tensor, temperature: float) -> list[Tensor]:
    """For each of the three, of the summed cross-entropy of each target against its block's negatives.

    `users` and `targets` are (blocks, n, d), and `negatives` is (blocks, m, d), all of unit rows.
    """
    for_users, for_targets, for_negatives = map(torch.empty_like, (users, targets, negatives))
    at_once = LOGITS_AT_ONCE[users.device.type] // max(users.shape[1] * negatives.shape[1], 1)
    for part in slices(len(users), at_once):
        scaled = users[part] / temperature
        odds = (scaled @ negatives[part].mT).exp_()
        others = odds.sum(2, keepdim=True)
        total = others + torch.linalg.vecdot(scaled, targets[part])[..., None].exp_()
        odds /= total
        missed = others / total
        for_users[part] = (odds @ negatives[part]).addcmul_(missed, targets[part], value=-1).div_(temperature)
        torch.mul(scaled, -missed, out=for_targets[part])
        torch.bmm(odds.mT, scaled, out=for_negatives[part])
    return [for_users, for_targets, for_negatives]


class _Windows:
    """All users' events lie end to end. A window is WINDOW of them, after some more that are only read."""

    def __init__(self, sequence: EventSequence, device: torch.device) -> None:
        usual_length = np.mean(np.arange(len(sequence.user)) - sequence.first())
        self.context = int(np.clip(2 * usual_length, 8, MOST_STEPS))
        self.length = margin = self.context + WINDOW
        # The gap between two users' steps is longer than any decay reaches.
        clock = np.pad(sequence.step + sequence.user.astype(np.int64) * (MOST_STEPS + 1), margin, "edge")
        clock[:margin] = clock[-margin:] = clock[-1] + MOST_STEPS + 2
        self.clock = torch.as_tensor(clock, device=device)
        self.item = torch.as_tensor(np.pad(sequence.item, margin).astype(np.int64), device=device)
        self.offsets = torch.arange(margin, device=device) + WINDOW // 2
        # By the distance in steps, of which 0 and MOST_STEPS + 1 weigh nothing.
        self.weights = torch.as_tensor(np.pad(STEP_WEIGHTS, ((0, 0), (1, 0))), device=device)

    def around(self, events: Tensor) -> tuple[Tensor, Tensor, Tensor]:
        """A window around each of n events.

        Returns its items, (n, read); the weights of the means before each event to predict,
        (n, WINDOW × decays, read); and which of those n × WINDOW events have a step before them.
        """
        places = events[:, None] + self.offsets
        clock = self.clock[places]
        distance = (clock[:, -WINDOW:, None] - clock[:, None, :]).clamp_(0, MOST_STEPS + 1)
        weights = self.weights.index_select(1, distance.flatten()).view(-1, *distance.shape)
        totals = weights.sum(3, keepdim=True)
        weights = (weights / totals.clamp(min=1e-9)).permute(1, 2, 0, 3).flatten(1, 2)
        return self.item[places], weights, totals[0].flatten().nonzero()[:, 0]


class _Model(torch.nn.Module):
    """Its parameters are scaled so that one learning rate suits those of the encoder."""

    def __init__(
        self, vectors: np.ndarray, encoder: Encoder | None, settings: NextTraining, draws: Draws
    ) -> None:
        super().__init__()
        dim, decays, units = vectors.shape[1], len(STEP_WEIGHTS), settings.units
        self.settings, self.draws, self.scales = settings, draws, (1, dim**0.5, 1, dim**-0.5)
        self.masks = torch.ones(0, dim, device=draws.device)
        table = torch.tensor(vectors, device=draws.device) * settings.init_std * dim**0.5
        if encoder is None:
            weights = [
                torch.eye(dim, device=draws.device).repeat(decays, 1) / decays,
                draws.normal(decays * dim, 2 * units, (decays * dim) ** -0.5),
                table.new_zeros(2 * units),
                draws.normal(units, dim, 0.01),
            ]
        else:
            weights = [
                torch.tensor(each, device=draws.device) / scale
                for each, scale in zip(encoder, self.scales, strict=True)
            ]
        self.items, self.encoder = torch.nn.ParameterList([table]), torch.nn.ParameterList(weights)
        # Fresh arrays in each step would cost more in page faults than in arithmetic.
        self.table, self.for_table = torch.empty_like(table), torch.empty_like(table)

    def draw_dropout(self, rows: int) -> Tensor:
        """A factor for each entry of so many vectors. It is a stretch of one table, as drawing is slow."""
        if len(self.masks) < 2 * rows:
            self.masks = self.draws.dropout(
                self.masks.new_ones(2 * rows, self.masks.shape[1]), self.settings.dropout
            )
        first = int(self.draws.below(rows, 1))
        return self.masks[first : first + rows]

    @torch.no_grad()
    def set_gradients(
        self, items: Tensor, weights: Tensor, examples: Tensor, negatives: Tensor, dropout: Tensor
    ) -> None:
        """Of the summed loss, for what `_Windows.around` gives. Autograd sees only the encoder."""
        (blocks, _), (windows, _), dim = negatives.shape, items.shape, self.items[0].shape[1]
        examples = examples[: len(examples) // blocks * blocks]
        targets = items[:, -WINDOW:].flatten()[examples]
        inverse = (self.items[0].norm(dim=1, keepdim=True).square_() + 1e-12).rsqrt_()
        table = torch.mul(self.items[0], inverse, out=self.table)

        read = table.index_select(0, items.flatten()).mul_(dropout)
        every_mean = (weights @ read.view(*items.shape, dim)).view(windows * WINDOW, -1)
        with torch.enable_grad():
            means = every_mean.index_select(0, examples).requires_grad_()
            users = unit(self._encoder()(means))
        rows = users, table.index_select(0, targets), table.index_select(0, negatives.flatten())
        given, wanted, others = (each.view(blocks, len(each) // blocks, dim) for each in rows)
        gradients = softmax_gradients(given, wanted, others, self.settings.temperature)
        for_users, for_targets, for_negatives = (each.flatten(0, 1) for each in gradients)

        users.backward(for_users)
        assert means.grad is not None
        for_means = every_mean.zero_()
        add_rows(for_means, examples, means.grad)
        for_read = (weights.mT @ for_means.view(windows, -1, dim)).flatten(0, 1).mul_(dropout)
        for_table = self.for_table.zero_()
        for index, part in ((items, for_read), (targets, for_targets), (negatives, for_negatives)):
            add_rows(for_table, index.flatten(), part)
        along = torch.bmm(for_table[:, None], table[:, :, None])[:, 0]
        self.items[0].grad = for_table.addcmul_(table, along, value=-1).mul_(inverse)

    @torch.no_grad()
    def arrays(self) -> tuple[np.ndarray, Encoder]:
        return unit(self.items[0]).cpu().numpy(), Encoder(*(each.cpu().numpy() for each in self._encoder()))

    def _encoder(self) -> Encoder:
        return Encoder(*(each * scale for each, scale in zip(self.encoder, self.scales, strict=True)))


def _cumulative(odds: np.ndarray, device: torch.device) -> Tensor:
    sums = np.cumsum(odds, dtype=np.float64)
    return torch.as_tensor(sums / sums[-1], device=device)


def _stratified(cumulative: Tensor, rows: int, count: int, draws: Draws) -> Tensor:
    """(rows, count) places. A row has one draw from each of `count` equally likely strata."""
    within = draws.uniform(rows * count).view(rows, count)
    return torch.searchsorted(cumulative, (torch.arange(count, device=draws.device) + within) / count)


def _spread(cumulative: Tensor, steps: int, count: int, draws: Draws) -> Tensor:
    """(steps, count) places, in passes that each cover the events evenly and in a random order."""
    a_pass = max(1, len(cumulative) // WINDOW)
    passes = -(-steps * count // a_pass)
    quantiles = (torch.arange(a_pass, device=draws.device) + draws.uniform(passes)[:, None]) / a_pass
    shuffled = quantiles.gather(1, draws.uniform(passes * a_pass).view(passes, a_pass).argsort(1))
    return torch.searchsorted(cumulative, shuffled.flatten()[: steps * count].view(steps, count))
