"""The learning module (section 4.2): an LSTM that predicts Q from past simulations."""

from collections.abc import Sequence

import numpy as np
import torch
from torch import Tensor, nn

from gpu_embed.planning.tree import Path, Tree

WIDTH = 10  # of the embeddings and the hidden layers, as in the paper
RATE = 0.001
DECAY = 0.9  # RMSProp's
GAIN = 5.0  # on the output; at this rate it could not otherwise reach a reward's size within a run
BATCH = 32  # simulations in one update


class QNetwork(nn.Module):
    """Figure 4: an LSTM encodes the state, and two dense layers read it beside the action's embedding."""

    def __init__(self, actions: int) -> None:
        super().__init__()
        self.taken = nn.Embedding(actions + 1, WIDTH, dtype=torch.float32)  # the last row starts every sequence
        self.lstm = nn.LSTM(WIDTH, WIDTH, batch_first=True, dtype=torch.float32)
        self.next = nn.Embedding(actions, WIDTH, dtype=torch.float32)
        self.hidden = nn.Linear(2 * WIDTH, WIDTH, dtype=torch.float32)
        self.output = nn.Linear(WIDTH, 1, dtype=torch.float32)
        for parameter in self.output.parameters():  # no experience, no opinion
            nn.init.zeros_(parameter)

    def encode(self, paths: Tensor) -> Tensor:
        """(paths, length) -> (paths, length + 1, WIDTH): the state after each prefix."""
        started = nn.functional.pad(paths, (1, 0), value=self.taken.num_embeddings - 1)
        return self.lstm(self.taken(started))[0]

    def forward(self, states: Tensor, actions: Tensor) -> Tensor:
        """Encoded states (..., WIDTH) and actions (...) -> Q (...)."""
        pairs = torch.cat(torch.broadcast_tensors(states, self.next(actions)), dim=-1)
        return GAIN * self.output(self.hidden(pairs).tanh()).squeeze(-1)


class Learner:
    """Q_l. It learns in units of the median reward, since the size of RMSProp's steps ignores the targets' size."""

    def __init__(self, actions: int, device: torch.device, seed: int) -> None:
        with torch.random.fork_rng(devices=[]), torch.device("cpu"):
            torch.default_generator.manual_seed(seed)
            self.network = QNetwork(actions).to(device)
        self.actions, self.device, self.seed = actions, device, seed
        self.unit = 1.0
        self._squares = [torch.zeros_like(parameter) for parameter in self.network.parameters()]

    @torch.no_grad()
    def values(self, paths: Sequence[Path]) -> np.ndarray:
        """(paths, actions + 1): Q_l of every action from each state, and 0 for STOP."""
        lengths = torch.tensor([len(path) for path in paths], device=self.device)
        encoded = self.network.encode(self._padded(paths))[torch.arange(len(paths), device=self.device), lengths]
        values = self.network(encoded[:, None], torch.arange(self.actions, device=self.device))
        return np.pad(self.unit * values.double().cpu().numpy(), ((0, 0), (0, 1)))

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
        # Later simulations are drawn more often, because they resemble the states to come.
        drawn = np.random.default_rng([self.seed, tree.step]).power(2, (updates, BATCH)) * len(paths)
        arrays = rewards / self.unit, simulated, drawn.astype(np.int64).clip(max=len(paths) - 1)
        targets, mask, batches = (torch.from_numpy(array).to(self.device) for array in arrays)
        actions = self._padded(paths)
        for rows in batches:
            self._update(actions[rows], targets[rows], mask[rows])

    def tensors(self) -> dict[str, Tensor]:
        """The weights and the optimiser's state."""
        squares = {f"squares.{index}": square for index, square in enumerate(self._squares)}
        unit = torch.tensor(self.unit, dtype=torch.float64, device="cpu")
        return {**self.network.state_dict(), **squares, "unit": unit}

    def restore(self, tensors: dict[str, Tensor]) -> None:
        for name, tensor in self.tensors().items():
            tensor.copy_(tensors[name])
        self.unit = float(tensors["unit"])

    def _update(self, actions: Tensor, rewards: Tensor, mask: Tensor) -> None:
        """All are (batch, length). The mask is 1 on the actions of a simulation, and 0 on the history before it."""
        parameters = list(self.network.parameters())
        with torch.enable_grad():
            values = self.network(self.network.encode(actions)[:, :-1], actions) * mask
            targets = rewards + nn.functional.pad(values.detach()[:, 1:], (0, 1))
            # The first rewards of a run are far larger than the later ones, so the error is clipped.
            errors = (targets - values.detach()).clamp(-1, 1) / len(actions)
            # A scalar, because passing the errors as `grad_outputs` makes torch import SymPy.
            directions = torch.autograd.grad((values * errors).sum(), parameters)
        # RMSProp by hand: torch.optim imports the compiler, which takes longer than a small run.
        with torch.no_grad():
            torch._foreach_mul_(self._squares, DECAY)
            torch._foreach_addcmul_(self._squares, directions, directions, 1 - DECAY)
            sizes = torch._foreach_add(torch._foreach_sqrt(self._squares), 1e-8)
            torch._foreach_addcdiv_(tuple(parameters), directions, sizes, RATE)

    def _padded(self, paths: Sequence[Path]) -> Tensor:
        length = max(1, *map(len, paths))
        return torch.tensor([path + (0,) * (length - len(path)) for path in paths], device=self.device)
