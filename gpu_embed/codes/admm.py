"""The steps of LQANR's Algorithm 1. Z_k is held transposed, as `factors` (hops, f, d)."""

from dataclasses import dataclass
from functools import cached_property

import torch
from torch import Tensor
from torch.nn.functional import normalize

from gpu_embed.algebra.ridge import solve
from gpu_embed.codes.hops import HopOperator
from gpu_embed.codes.options import LQANROptions
from gpu_embed.codes.rounds import State
from gpu_embed.kernels.blocks import CPU, gram, row_blocks
from gpu_embed.kernels.rounding import project
from gpu_embed.vectors.levels import LEVELS

PROBES = 64  # columns of the sketch that measures each hop's error
_CHECK_EVERY = 10  # ADMM steps between convergence checks, each of which waits for the device
_TOLERANCE = 1e-5
_FEW_NODES = 10  # for each dimension
_MANY_NODES = 50_000


def z_step(overlaps: Tensor, gram: Tensor, weights: Tensor, beta: float) -> Tensor:
    """Eq. 3 for all hops in one solve: Z_kᵀ = α_k P_kᵀB (α_k BᵀB + β I)^-1."""
    alpha, identity = weights[:, None, None], torch.eye(len(gram), dtype=gram.dtype, device=gram.device)
    # Below float32's noise in P_kᵀB, a ridge would only amplify that noise where BᵀB is singular.
    ridge = (1e-7 * alpha * gram.diagonal().mean()).clamp(min=beta)
    return overlaps @ solve(alpha * gram, alpha * identity, ridge[:, 0]).to(overlaps.dtype)


def b_step(pull: Tensor, inverse: Tensor, rho: Tensor, codes: Tensor, dual: Tensor) -> Tensor:
    """Eq. 11, B = (H + ρ (Q - λ)) G^-1, given `pull` = H G^-1 and `inverse` = G^-1 = (Σ α_k Z_k Z_kᵀ + ρ I)^-1."""
    return torch.addmm(pull, codes - dual, rho * inverse)


def alpha_step(errors: Tensor, r: float) -> Tensor:
    """Eq. 17, in logarithms because r may be close to 1."""
    return torch.softmax(-errors.log() / (r - 1), dim=0)


def admm(
    target: Tensor, inverse: Tensor, rho: Tensor, codes: Tensor, dual: Tensor, levels: tuple[int, ...], steps: int
) -> tuple[Tensor, Tensor]:
    """Eqs. 7 to 9 on some rows of H = Σ α_k P_k Z_kᵀ. Returns Q and λ."""
    pull = target @ inverse
    for step in range(1, steps + 1):
        wanted = b_step(pull, inverse, rho, codes, dual).add_(dual)
        earlier, codes = (codes, dual), project(wanted, levels)
        dual = wanted.sub_(codes)
        checking = step % _CHECK_EVERY == 0 and step < steps
        if checking and torch.equal(codes, earlier[0]) and torch.allclose(dual, earlier[1], atol=_TOLERANCE):
            break
    return codes, dual


@dataclass(frozen=True)
class Solver:
    """Its state holds `codes` B (n, d; int8), `overlaps` P_kᵀB, `gram` BᵀB, `weights` α, `dual` λ and a `history`."""

    operator: HopOperator
    options: LQANROptions

    def start(self) -> State:
        """Q = round(uniform(-1, 1)) and equal weights, as the authors began."""
        generator, device = torch.Generator().manual_seed(self.options.seed), self.operator.backend.device
        codes = torch.empty(self.operator.nodes, self.options.dim, dtype=torch.int8, device=CPU)
        if self.options.rho is None and len(codes) < _FEW_NODES * self.options.dim:
            codes = self._projected_hops(generator)
        else:
            for rows in row_blocks(*codes.shape):
                block = torch.empty_like(codes[rows], dtype=torch.float32)
                codes[rows] = block.uniform_(-1, 1, generator=generator).round_()
        hops = len(self.options.hop_range)
        weights = torch.full((hops,), 1 / hops, dtype=torch.float64, device=device)
        state = self._sums(codes.to(device)) | {"weights": weights, "history": weights.new_empty(0, 2)}
        if self.options.rho is None and len(codes) >= _MANY_NODES:
            # Each hop is far smaller than the one before, and Eq. 17 makes up for little of that. A large network has
            # enough popular features and hubs to fill every dimension, and the later hops would get none.
            sizes = self._sketch[1]
            scales = torch.where(sizes > 0, sizes.reciprocal(), 0).clamp(min=1e-30)
            state |= self._sums(self._power_step(state["overlaps"]))
            state |= {"scales": scales / scales.sum(), "weights": scales / scales.sum()}
        return state

    def _power_step(self, overlaps: Tensor) -> Tensor:
        """A start for many nodes. There, random codes hold almost nothing of any P_k, and one round collapses them."""
        weights = overlaps.square().sum(dim=(1, 2)).clamp(min=1e-30).reciprocal()
        rows = self.operator.mix(overlaps, weights / weights.sum(), self.options.hop_range)
        values, axes = torch.linalg.eigh(gram(rows.sub_(rows.mean(dim=0))))
        whitening = (axes * values.clamp(min=1e-6 * values[-1] + 1e-30).rsqrt() @ axes.T).float()
        codes = torch.empty_like(rows, dtype=torch.int8)
        for block in row_blocks(*rows.shape, device=rows.device):
            units = normalize(rows[block] @ whitening, eps=1e-30)
            codes[block] = project(units * self.options.dim**0.5, LEVELS[self.options.levels])
        return codes

    def _projected_hops(self, generator: torch.Generator) -> Tensor:
        """A start for few nodes. There, random codes already span much of every P_k, and the fit would keep them."""
        hops, dim = self.options.hop_range, self.options.dim
        random = self.operator.random_right(dim, generator)
        rows = sum(self.operator.powers(random, hops), random.new_zeros(()))
        return project(normalize(rows - rows.mean(dim=0)) * dim**0.5, LEVELS[self.options.levels]).to(torch.int8)

    def round(self, state: State) -> State:
        """Lines 3 to 9. The history gains a row: the objective (Eq. 1), and the share of the codes that changed."""
        factors = self.factors(state)
        codes, dual, changed = self._recode(state, factors)
        after = self._sums(codes)
        errors = self._errors(after, factors)
        weights = alpha_step(errors * state.get("scales", 1), self.options.r)
        if "scales" in state:  # each P_k counts as if it had unit norm
            after["scales"] = state["scales"]
            weights = normalize(weights * state["scales"], p=1, dim=0, eps=1e-300)
        objective = (weights * errors).sum() + self.options.beta * torch.linalg.vector_norm(factors) ** 2
        history = torch.cat([state["history"], torch.stack([objective, changed])[None]])
        return after | dual | {"weights": weights, "history": history}

    def factors(self, state: State) -> Tensor:
        return z_step(state["overlaps"], state["gram"], state["weights"], self.options.beta)

    def _recode(self, state: State, factors: Tensor) -> tuple[Tensor, State, Tensor]:
        options, old = self.options, state["codes"]
        target = self.operator.mix(factors, state["weights"].float(), options.hop_range)
        coupling = ((factors.mT @ factors) * state["weights"][:, None, None]).sum(dim=0)
        rho = coupling.diagonal().mean().clamp(min=1e-30) if options.rho is None else coupling.new_full((), options.rho)
        inverse = solve(coupling, rho.new_ones(options.dim).diag(), rho.maximum(1e-7 * coupling.trace())).float()
        codes, changed = torch.empty_like(old), coupling.new_zeros(())
        for rows in row_blocks(*old.shape, device=old.device):
            # With the authors' fixed ρ, λ starts at 1 and is never reset. A ρ that moves would leave it stale.
            dual = state["dual"][rows] if "dual" in state else torch.full_like(target[rows], options.rho is not None)
            start = old[rows].float(), dual
            # H's rows are spent by now, so λ takes their place.
            codes[rows], target[rows] = admm(
                target[rows], inverse, rho.float(), *start, LEVELS[options.levels], options.admm_iterations
            )
            changed += torch.count_nonzero(codes[rows] - old[rows])
        return codes, {} if options.rho is None else {"dual": target}, changed / old.numel()

    def _sums(self, codes: Tensor) -> State:
        return {"codes": codes, "gram": gram(codes), "overlaps": self.operator.overlaps(codes, self.options.hop_range)}

    def _errors(self, state: State, factors: Tensor) -> Tensor:
        """e_k = ||(P_k - B Z_k) Ω||², expanded so that no term needs a pass over the nodes."""
        probes, sizes = self._sketch
        sketched, overlaps = (probes.T @ factors).double(), (probes.T @ state["overlaps"]).double()
        errors = sizes + ((sketched @ state["gram"] - 2 * overlaps) * sketched).sum(dim=(1, 2))
        return errors.maximum(1e-6 * sizes).clamp(min=1e-30)

    @cached_property
    def _sketch(self) -> tuple[Tensor, Tensor]:
        """Ω (f, probes), which is the identity where that is no wider, and each ||P_k Ω||²."""
        columns, generator = self.operator.columns, torch.Generator().manual_seed(self.options.seed + 1)
        if columns <= PROBES:
            probes = torch.eye(columns, device=CPU)
        else:
            bits = torch.randint(2, (columns, PROBES), generator=generator, device=CPU)
            probes = (2 * bits.float() - 1) / PROBES**0.5
        probes = probes.to(self.operator.backend.device, torch.float32)
        walk = self.operator.powers(probes, self.options.hop_range)
        return probes, torch.stack([torch.linalg.vector_norm(rows, dim=1).double().square().sum() for rows in walk])


def converged(state: State) -> bool:
    """Whether the last round left the objective as it was."""
    objectives = state["history"][-2:, 0].tolist()
    return len(objectives) == 2 and abs(objectives[0] - objectives[1]) <= _TOLERANCE * objectives[0]
