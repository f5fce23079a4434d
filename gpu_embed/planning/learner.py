"""The learning module (section 4.2): an LSTM that predicts Q from past simulations."""

from collections.abc import Sequence
from functools import partial

import numpy as np
import torch
from torch import Tensor, nn
from torch.optim.rmsprop import rmsprop

from gpu_embed.planning.tree import Path, Tree

WIDTH = 10  # of the embeddings and the hidden layers, as in the paper
RATE = 0.001
DECAY = 0.9  # RMSProp's
GAIN = 5.0  # on the output; at this rate it could not otherwise reach a reward's size within a run
UPDATES, BATCH = 24, 32  # the updates of a step at that rate, and the simulations in each
FIT_RATE, FIT_BATCH, FIT_DECAY = 0.002, 128, 0.1


class QNetwork(nn.Module):
    """Figure 4: an LSTM encodes the state, and two dense layers read it beside the action's embedding.

    They also read `features` numbers that say what is known of the action in that state.
    """

    def __init__(self, actions: int, features: int = 0) -> None:
        super().__init__()
        self.taken = nn.Embedding(actions + 1, WIDTH, dtype=torch.float32)  # the last row starts every sequence
        self.lstm = nn.LSTM(WIDTH, WIDTH, batch_first=True, dtype=torch.float32)
        self.next = nn.Embedding(actions, WIDTH, dtype=torch.float32)
        self.hidden = nn.Linear(2 * WIDTH + features, WIDTH + features, dtype=torch.float32)
        self.output = nn.Linear(WIDTH + features, 1, dtype=torch.float32)
        for parameter in self.output.parameters():  # no experience, no opinion
            nn.init.zeros_(parameter)

    def encode(self, paths: Tensor) -> Tensor:
        """(paths, length) -> (paths, length + 1, WIDTH): the state after each prefix."""
        started = nn.functional.pad(paths, (1, 0), value=self.taken.num_embeddings - 1)
        return self.lstm(self.taken(started))[0]

    def forward(self, states: Tensor, actions: Tensor, *features: Tensor) -> Tensor:
        """Encoded states (..., WIDTH), actions (...) and perhaps their features (..., features) -> Q (...)."""
        pairs = torch.cat([*torch.broadcast_tensors(states, self.next(actions)), *features], dim=-1)
        return GAIN * self.output(self.hidden(pairs).tanh()).squeeze(-1)


class QLearner:
    """Q_l. It learns in units of the median reward, since the size of RMSProp's steps ignores the targets' size."""

    def __init__(self, actions: int, device: torch.device, seed: int, features: int = 0) -> None:
        with torch.random.fork_rng(devices=[]), torch.device("cpu"):
            torch.default_generator.manual_seed(seed)
            self.network = QNetwork(actions, features).to(device, non_blocking=True)
        self.actions, self.device, self.seed = actions, device, seed
        self.unit = 1.0
        self._squares = [torch.zeros_like(parameter) for parameter in self.network.parameters()]
        self._steps = [torch.zeros((), dtype=torch.float32, device="cpu") for _ in self._squares]

    @torch.no_grad()
    def values(self, paths: Sequence[Path], *features: np.ndarray) -> Tensor:
        """(paths, actions): Q_l of every action from each state, on the device. Features are (paths, actions, n)."""
        encoded = self.network.encode(self._upload(_padded(paths)))
        ends = np.arange(len(paths)) * encoded.shape[1] + [len(path) for path in paths]
        states = encoded.flatten(0, 1).index_select(0, self._upload(ends))
        actions = torch.arange(self.actions, device=self.device)
        return self.network(states[:, None], actions, *map(self._upload, features)).mul_(self.unit)

    def learn(self, tree: Tree, updates: int) -> None:
        """Eq. 6 on batches of the tree's past simulations."""
        if not tree.simulations:
            return
        paths = [path if path in tree.nodes else path[:-1] for _, path in tree.simulations]
        rewards, simulated = np.zeros((2, len(paths), max(1, *map(len, paths))), np.float32)
        for row, ((step, _), path) in enumerate(zip(tree.simulations, paths, strict=True)):
            rewards[row, step : len(path)] = [tree.reward(path[: end + 1]) for end in range(step, len(path))]
            simulated[row, step : len(path)] = 1
        if not rewards.any():
            return
        self.unit = float(np.median(np.abs(rewards[rewards != 0])))
        # Fewer updates are each larger, so that a step learns as much in fewer operations.
        size, rate = BATCH * max(1, UPDATES // updates), RATE * max(1, UPDATES / updates)
        # Later simulations are drawn more often, because they resemble the states to come.
        drawn = np.random.default_rng([self.seed, tree.step]).power(2, (updates, size)) * len(paths)
        rows = drawn.astype(np.int64).clip(max=len(paths) - 1)
        batches = (self._upload(array[rows]) for array in (_padded(paths), rewards / self.unit, simulated))
        for actions, targets, mask in zip(*batches, strict=True):
            self._update(actions, targets, mask, rate)

    def fit(self, paths: Sequence[Path], features: np.ndarray, values: np.ndarray, updates: int) -> None:
        """Eq. 6 on each path's last action alone, given its features (paths, n) and its target, of a size near 1."""
        actions = _padded(paths)
        last = np.arange(actions.shape[1]) == np.array([len(path) - 1 for path in paths])[:, None]
        arrays = actions, (last * values[:, None]).astype(np.float32), last.astype(np.float32), features[:, None]
        drawn = np.random.default_rng([self.seed, len(paths)]).integers(len(paths), size=(updates, FIT_BATCH))
        tensors = [self._upload(each) for each in arrays]
        for rows in self._upload(drawn):
            taken, targets, mask, known = (each[rows] for each in tensors)
            self._update(taken, targets, mask, FIT_RATE, known.expand(-1, actions.shape[1], -1))
            # A few states hold most of the reward, and the embeddings would learn those by heart.
            self.network.hidden.weight.data[:, : 2 * WIDTH].mul_(1 - FIT_DECAY)

    def tensors(self) -> dict[str, Tensor]:
        """The weights and the optimiser's state."""
        squares = {f"squares.{index}": square for index, square in enumerate(self._squares)}
        unit = torch.tensor(self.unit, dtype=torch.float64, device="cpu")
        return {**self.network.state_dict(), **squares, "unit": unit}

    def restore(self, tensors: dict[str, Tensor], numbers: Sequence[int]) -> None:
        """What was action i is now `numbers[i]`. An action that is new keeps its fresh embedding."""
        rows = {"taken.weight": [*numbers, self.actions], "next.weight": list(numbers)}
        own = self.tensors()
        for index, (name, _) in enumerate(self.network.named_parameters()):
            for key in (name, f"squares.{index}"):
                own[key][rows.get(name, ...)] = tensors[key].to(self.device)
        self.unit = float(tensors["unit"])

    def _update(self, actions: Tensor, rewards: Tensor, mask: Tensor, rate: float, *features: Tensor) -> None:
        """All are (batch, length). The mask is 1 on the actions of a simulation, and 0 on the history before it."""
        parameters: list[Tensor] = list(self.network.parameters())
        with torch.enable_grad():
            values = self.network(self.network.encode(actions[:, :-1]), actions, *features) * mask
            targets = rewards + nn.functional.pad(values.detach()[:, 1:], (0, 1))
            # The first rewards of a run are far larger than the later ones, so the error is clipped.
            errors = (values.detach() - targets).clamp_(-1, 1).div_(len(actions))
            # A scalar, because passing the errors as `grad_outputs` makes torch import SymPy.
            gradients = list(torch.autograd.grad((values * errors).sum(), parameters))
        # The function, because the class imports torch's compiler, which takes longer than a small run.
        with torch.no_grad():
            step = partial(rmsprop, foreach=True, alpha=DECAY, eps=1e-8, weight_decay=0, momentum=0, centered=False)
            step(parameters, gradients, self._squares, [], [], self._steps, lr=rate)

    def _upload(self, array: np.ndarray) -> Tensor:
        return torch.from_numpy(array).to(self.device, non_blocking=True)  # a plain copy would wait for queued work


def _padded(paths: Sequence[Path]) -> np.ndarray:
    length = max(1, *map(len, paths))
    return np.array([path + (0,) * (length - len(path)) for path in paths], np.int32)
