"""A pretend CUDA device, to test and count GPU code on a machine that has none.

    with pretend_cuda() as card:
        ge.Curriculum(device="cuda").fit(network)
    print(card.count("operation"), card.count("wait"), card.breakdown("wait", by="line").most_common(5))

Its tensors are CPU tensors whose storage carries a mark. They report `cuda:0`, so code takes its GPU branches, and
they raise what CUDA raises: for mixed devices, another device's generator, NumPy conversion, a host tensor indexed by
a device tensor, and a wait while a CUDA graph is captured. It shows no timing, no race and none of CUDA's rounding,
and watches only the thread that entered it.

What is counted:

- `operation`: one ATen operator that reads or writes device memory, after composite ones have been decomposed, in
  backward passes too. A copy to or from the host is one. Views, metadata and uninitialised allocations are none.
  A `_foreach_` or fused operator, an LSTM layer and the replay of a CUDA graph are one each. So are `sort`, `eigh`
  and the like, which launch several kernels: the count is a lower bound on launches. A batch of `qr` is one for each
  matrix, as cuSOLVER takes them singly.
- `wait`: the host stands still until the device has caught up. That is `item`, `tolist`, `bool`, any copy to the host,
  a copy from it (unless `non_blocking`, and pinned or at most 64 kB), an index that is a host tensor, a list or a
  boolean mask, the operators in `_WAITING`, and `synchronize`. So are the waits inside MAGMA, which CUDA's own sync
  debugging does not show: `inv_ex`, `solve_ex` and the like on over 16 matrices or 128 columns, and a batch of
  `cholesky_solve`.
- `float64`: an operation with a float64 input or output. `float64 number` adds up the largest such tensor of each.
- `replayed`: an operator inside a replayed CUDA graph.

`host_seconds` is the CPU time that no GPU could take over: all but that of the calls on device tensors.
"""

import math
import sys
import time
from collections import Counter
from collections.abc import Callable, Iterator
from contextlib import ExitStack, contextmanager, nullcontext
from functools import cache
from pathlib import Path
from types import SimpleNamespace
from typing import Any, NamedTuple
from unittest.mock import patch

import torch
from torch import Tensor
from torch.overrides import TorchFunctionMode
from torch.utils._python_dispatch import TorchDispatchMode

from gpu_embed.kernels import transfer

MEMORY = 15 * 10**9
_CUDA, _CPU = torch.device("cuda", 0), torch.device("cpu")
_STAGED = 2**16  # bytes of pageable memory that the driver copies without waiting
_UNSEEN = (str(Path(torch.__file__).parent), __file__, transfer.__file__)
_COMPOSITE = torch._C.DispatchKey.CompositeImplicitAutograd

# Their output's shape depends on values, or they read a value or a status on the host.
_WAITING = {"_local_scalar_dense", "equal", "allclose", "nonzero", "masked_select", "bincount", "_linalg_check_errors"}
_WAITING |= {"_unique", "_unique2", "unique_dim", "unique_consecutive", "linalg_matrix_exp", "linalg_lstsq"}
_WAITING |= {"_linalg_eigh", "_linalg_svd", "linalg_eig", "linalg_pinv", "cholesky", "cholesky_inverse"}
_WAITING |= {"isin", "mode", "segment_reduce", "_coalesce", "_to_sparse", "_to_sparse_csr"}
_BY_LU = {"linalg_inv_ex", "_linalg_solve_ex", "linalg_lu_factor_ex", "linalg_lu", "_linalg_det", "_linalg_slogdet"}
_FREE = {"empty", "empty_like", "empty_strided", "new_empty", "new_empty_strided", "_unsafe_view", "resize_", "set_"}
_FREE |= {"is_same_size", "_has_compatible_shallow_copy_type"}
_INDEXING = {"index", "index_put", "index_put_", "_index_put_impl_"}
_FROM_DATA = {torch.tensor, torch.as_tensor, torch.asarray, Tensor.new_tensor}


class Event(NamedTuple):
    kind: str  # as in the module's docstring
    op: str
    line: str  # the innermost caller outside torch and `upload`
    files: frozenset[str]  # of that caller and those above it


class Card:
    """What has happened on the device. `inside` keeps the events under a caller whose path contains that text."""

    def __init__(self) -> None:
        self.events: Counter[Event] = Counter()
        self.capture: _Graph | None = None
        self.call = _Call(False, False)
        self._held: dict[int, torch.UntypedStorage] = {}
        self.peak = 0  # bytes of the large tensors that were alive at once
        self.calls = 0  # that it has intercepted
        self.host_seconds, self._since = 0.0, time.process_time()

    def clock(self, on_host: bool) -> None:
        """End a stretch of time, which was the host's or else the device's and this module's own."""
        now = time.process_time()
        self.host_seconds, self._since = self.host_seconds + on_host * (now - self._since), now

    def hold(self, tensor: Tensor) -> None:
        """Large tensors are freed here, off the host's clock: that takes the system time, and CUDA none."""
        if tensor.layout == torch.strided and (storage := tensor.untyped_storage()).nbytes() > _STAGED:
            self._held = {key: each for key, each in self._held.items() if torch._C._storage_Use_Count(key) > 1}
            self._held[storage._cdata] = storage
            self.peak = max(self.peak, sum(each.nbytes() for each in self._held.values()))

    def count(self, kind: str, inside: str = "") -> int:
        return self.breakdown(kind, inside=inside).total()

    def breakdown(self, kind: str, by: str = "op", inside: str = "") -> Counter[str]:
        """`by` is `op` or `line`."""
        counts: Counter[str] = Counter()
        for event, count in self.events.items():
            if event.kind == kind and any(inside in file for file in event.files):
                counts[getattr(event, by)] += count
        return counts

    def record(self, kind: str, op: str, count: int = 1) -> None:
        if self.capture:
            if kind == "wait":
                raise RuntimeError(f"CUDA error: operation not permitted when stream is capturing ({op})")
            return
        frame, files = sys._getframe(), set()
        while frame.f_code.co_filename.startswith(_UNSEEN):
            frame = frame.f_back
        line = f"{_short(frame.f_code.co_filename)}:{frame.f_lineno}"
        while frame:
            files.add(frame.f_code.co_filename)
            frame = frame.f_back
        self.events[Event(kind, op, line, frozenset(files))] += count

    def copied(self, source: Tensor, to_device: bool, non_blocking: bool) -> None:
        op = "copy to the device" if to_device else "copy to the host"
        self.record("operation", op)
        if not (to_device and non_blocking and (_mark(source) == "pinned" or source.nbytes <= _STAGED)):
            self.record("wait", op)


class _Call(NamedTuple):
    """The torch function under way."""

    on_device: bool  # where the tensors that it creates belong
    named: bool  # whether the caller named that device


@cache
def _short(file: str) -> str:
    return "/".join(Path(file).parts[-2:])


def _holder(tensor: Tensor) -> Any:
    with torch._C.DisableTorchFunction():
        return tensor.untyped_storage() if tensor.layout == torch.strided else tensor


def _mark(tensor: Tensor) -> str:
    return getattr(_holder(tensor), "pretend_place", "cpu")


def _marked(tensor: Tensor, place: str) -> Tensor:
    _holder(tensor).pretend_place = place
    return tensor


def _on_device(tensor: Tensor) -> bool:
    return _mark(tensor) == "cuda"


def _tensors(*values: Any) -> Iterator[Tensor]:
    for value in values:
        if isinstance(value, Tensor):
            yield value
        elif isinstance(value, list | tuple):
            yield from _tensors(*value)


def _is_cuda(device: Any) -> bool:
    return isinstance(device, int) or str(device).startswith("cuda")


class _Generator(torch.Generator):
    """Either device's generator. Both give the CPU's numbers, so that results can be compared."""

    def __new__(cls, device: Any = "cpu") -> "_Generator":
        return super().__new__(cls)

    def __init__(self, device: Any = "cpu") -> None:
        self._device = _CUDA if _is_cuda(device) else _CPU

    @property
    def device(self) -> torch.device:
        return self._device


class _Functions(TorchFunctionMode):
    """Sees calls as they are written: it answers for a tensor's device, and turns `cuda` into the CPU and a mark."""

    def __init__(self, card: Card) -> None:
        super().__init__()
        self.card = card

    def __torch_function__(self, func: Any, types: Any, args: tuple = (), kwargs: dict | None = None) -> Any:
        self.card.clock(on_host=True)
        self.card.calls += 1
        try:
            return self._call(func, args, dict(kwargs or {}))
        finally:
            self.card.clock(on_host=False)

    def _call(self, func: Any, args: tuple, kwargs: dict) -> Any:
        name = getattr(func, "__name__", "")
        if name == "__get__":
            answers = {"device": _CUDA, "is_cuda": True, "is_cpu": False}
            asked = getattr(func.__self__, "__name__", "")
            return answers[asked] if asked in answers and _on_device(args[0]) else func(*args)
        if func in (torch._C._nn._parse_to, torch.device):
            return func(*args, **kwargs)
        if func in (Tensor.to, Tensor.cpu, Tensor.cuda, Tensor.type_as):
            return self._move(name, *args, **kwargs)
        if name == "pin_memory":
            return _marked(args[0].clone(), "pinned")
        if name in ("numpy", "__array__", "tolist") and _on_device(args[0]):
            if name != "tolist" and not kwargs.get("force"):
                raise TypeError("can't convert cuda:0 device type tensor to numpy. Use Tensor.cpu() first.")
            return func(self._move("cpu", args[0]), *args[1:], **kwargs)

        named = kwargs.get("device") is not None
        on_device = _is_cuda(kwargs["device"]) if named else any(map(_on_device, _tensors(args, *kwargs.values())))
        if named and on_device:
            kwargs["device"] = _CPU
        if (generator := kwargs.get("generator")) is not None and _is_cuda(generator.device) != on_device:
            expected = "cuda" if on_device else "cpu"
            raise RuntimeError(f"Expected a '{expected}' device type for generator but found '{generator.device.type}'")
        pinned = kwargs.pop("pin_memory", False)
        if func in _FROM_DATA:
            result = func(*args, **kwargs)
            result = self._move("to", result, _CUDA if on_device else result.device)
        else:
            with self._calling(_Call(on_device, named)):
                result = func(*args, **kwargs)
        return _marked(result, "pinned") if pinned else result

    def _move(self, method: str, tensor: Tensor, *args: Any, **kwargs: Any) -> Tensor:
        if method in ("cpu", "cuda"):
            args = (method,)
            kwargs.pop("device", None)
        elif args and isinstance(args[0], Tensor):
            args = (_CUDA if _on_device(args[0]) else _CPU, args[0].dtype, *args[1:])
        copy, layout = kwargs.pop("copy", False), kwargs.pop("memory_format", torch.preserve_format)
        device, dtype, non_blocking, _ = torch._C._nn._parse_to(*args, **kwargs)
        on_device = _on_device(tensor) if device is None else _is_cuda(device)
        with self._calling(_Call(on_device, True)):
            copy |= on_device != _on_device(tensor)
            return tensor.to(_CPU if on_device else device, dtype, non_blocking, copy, memory_format=layout)

    @contextmanager
    def _calling(self, call: _Call) -> Iterator[None]:
        outer, self.card.call = self.card.call, call
        try:
            yield
        finally:
            self.card.call = outer


class _Operators(TorchDispatchMode):
    """Sees the operators that calls come down to: it checks their devices, counts them and marks their results."""

    def __init__(self, card: Card) -> None:
        super().__init__()
        self.card = card

    @classmethod
    def _should_skip_dynamo(cls) -> bool:
        return False  # or torch imports its compiler, which takes seconds

    def __torch_dispatch__(self, func: Any, types: Any, args: tuple = (), kwargs: dict | None = None) -> Any:
        kwargs = kwargs or {}
        with torch._C.DisableTorchFunction():
            if _is_composite(func):  # inference mode leaves them whole
                with self:
                    return func._op_dk(_COMPOSITE, *args, **kwargs)
            return self._run(func, args, kwargs)

    def _run(self, func: Any, args: tuple, kwargs: dict) -> Any:
        card, name = self.card, func.overloadpacket.__name__
        if func.is_view or torch.Tag.inplace_view in func.tags or func.namespace != "aten":
            return func(*args, **kwargs)
        inputs, written = list(_tensors(args, *kwargs.values())), _written(func, args, kwargs)
        reads_device = any(map(_on_device, inputs))
        if name == "copy_":
            on_device = _on_device(args[0])
        elif not inputs or (card.call.named and kwargs.get("device") is not None):
            on_device = card.call.on_device
        else:
            on_device = reads_device
        if not (on_device or reads_device):
            card.clock(on_host=False)
            result = func(*args, **kwargs)
            card.clock(on_host=True)
            return result

        if card.capture:
            card.capture.undo += [(tensor, tensor.clone()) for tensor in written]
        source = args[name == "copy_"] if name in ("copy_", "_to_copy") else None
        crosses = source is not None and _on_device(source) != on_device
        if crosses:
            card.copied(source, on_device, kwargs.get("non_blocking", any(args[2:])))
        elif name in _INDEXING:
            self._check_indexing(name, *args[:4])
        elif reads_device:
            _require_device(name, [*written, *(tensor for tensor in inputs if tensor.ndim)])
        if _waits(name, args, kwargs):
            card.record("wait", name)

        result = func(*args, **kwargs)
        outputs = list(_tensors(result))
        if on_device:
            for tensor in outputs:
                card.hold(_marked(tensor, "cuda"))
        if name not in _FREE:
            if card.capture:
                card.capture.steps.append((func, args, kwargs, outputs))
            if not crosses and any(tensor.numel() for tensor in (*inputs, *outputs)):
                card.record("operation", name, _matrices(args[0]) if name == "linalg_qr" else 1)
                if doubles := [tensor.numel() for tensor in (*inputs, *outputs) if tensor.dtype == torch.float64]:
                    card.record("float64", name)
                    card.record("float64 number", name, max(doubles))
        return result

    def _check_indexing(self, name: str, tensor: Tensor, indices: list, values: Any = None, add: bool = False) -> None:
        indices = list(_tensors(indices))
        if not _on_device(tensor):
            raise RuntimeError("indices and values should be on the same device as the indexed tensor (cpu)")
        masks = [index for index in indices if index.dtype == torch.bool]
        scalar = values is not None and not values.ndim and not _on_device(values)
        if values is not None and not scalar:
            _require_device(name, [values])
        for each in [*indices, *([values] if scalar and not masks else [])]:
            if not _on_device(each):
                self.card.copied(each, True, False)
        fills = scalar and len(indices) == 1 and not add  # torch turns it into masked_fill_
        if not fills and any(map(_on_device, masks)):
            self.card.record("wait", "boolean mask")


def _matrices(batch: Tensor) -> int:
    return math.prod(batch.shape[:-2])


def _waits(name: str, args: tuple, kwargs: dict) -> bool:
    if name in _BY_LU:
        return _matrices(args[0]) > 16 or args[0].shape[-1] > 128
    if name == "cholesky_solve":
        return _matrices(args[0]) > 1
    return name in _WAITING or (name == "repeat_interleave" and kwargs.get("output_size") is None)


@cache
def _is_composite(func: Any) -> bool:
    has = torch._C._dispatch_has_kernel_for_dispatch_key
    return func.namespace == "aten" and has(func.name(), _COMPOSITE) and not has(func.name(), "CPU")


def _written(func: Any, args: tuple, kwargs: dict) -> list[Tensor]:
    if not func._schema.is_mutable:
        return []
    declared = func._schema.arguments
    given = dict(zip((each.name for each in declared), args, strict=False)) | kwargs
    return list(_tensors([given.get(each.name) for each in declared if each.alias_info and each.alias_info.is_write]))


def _require_device(name: str, tensors: list[Tensor]) -> None:
    if not all(map(_on_device, tensors)):
        raise RuntimeError(f"Expected all tensors to be on the same device, but {name} found cuda:0 and cpu!")


class _Graph:
    """A CUDA graph. Capture leaves no trace in memory, and a replay works on the very tensors that were captured."""

    def __init__(self, card: Card) -> None:
        self.card = card
        self.steps: list[tuple[Callable, tuple, dict, list[Tensor]]] = []
        self.undo: list[tuple[Tensor, Tensor]] = []

    @contextmanager
    def captured(self, *_: Any, **__: Any) -> Iterator[None]:
        self.card.record("wait", "graph capture")
        self.card.capture = self
        try:
            yield
        finally:
            self.card.capture = None
            self.card.clock(on_host=True)
            with unwatched(), torch.no_grad():
                while self.undo:
                    Tensor.copy_(*self.undo.pop())
            self.card.clock(on_host=False)

    def replay(self) -> None:
        self.card.record("operation", "graph replay")
        self.card.record("replayed", "graph replay", len(self.steps))
        self.card.clock(on_host=True)
        with unwatched(), torch.no_grad():
            for func, args, kwargs, outputs in self.steps:
                for own, new in zip(outputs, _tensors(func(*args, **kwargs)), strict=False):
                    own.copy_(new)
        self.card.clock(on_host=False)


@contextmanager
def unwatched() -> Iterator[None]:
    """The card sees nothing, so that work on the CPU runs at its usual speed."""
    with torch._C.DisableTorchFunction(), torch._C._DisableTorchDispatch():
        yield


@contextmanager
def pretend_cuda(capability: tuple[int, int] = (7, 5)) -> Iterator[Card]:
    """The default capability is a T4's, on which `auto` takes the torch back end. Triton cannot run here."""
    card, name = Card(), "a pretend GPU"
    about = SimpleNamespace(
        name=name, major=capability[0], minor=capability[1], total_memory=MEMORY, multi_processor_count=40
    )
    stream = SimpleNamespace(synchronize=lambda: card.record("wait", "synchronize"), wait_stream=lambda _: None)
    answers = {
        "is_available": True,
        "device_count": 1,
        "current_device": 0,
        "get_device_name": name,
        "get_device_capability": capability,
        "get_device_properties": about,
        "mem_get_info": (MEMORY, MEMORY),
        "current_stream": stream,
        "Stream": stream,
        "stream": nullcontext(),
        "graph_pool_handle": None,
        "reset_peak_memory_stats": None,
    } | dict.fromkeys(("memory_allocated", "memory_reserved", "max_memory_allocated"), 0)
    functions = {key: lambda *_, answer=answer, **__: answer for key, answer in answers.items()} | {
        "synchronize": lambda *_: stream.synchronize(),
        "is_current_stream_capturing": lambda: card.capture is not None,
        "CUDAGraph": lambda: _Graph(card),
        "graph": _Graph.captured,
    }
    with ExitStack() as stack:
        stack.enter_context(patch.multiple(torch.cuda, **functions))
        stack.enter_context(patch.object(torch, "Generator", _Generator))
        stack.enter_context(patch.object(torch.backends.cudnn, "is_acceptable", lambda _: False))
        stack.enter_context(_Functions(card))
        stack.enter_context(_Operators(card))
        card.clock(on_host=False)
        yield card
        card.clock(on_host=True)
