"""Compiles a Triton kernel for a card that is not there, and counts what is in its machine code."""

import re
import subprocess
import tempfile
from collections import Counter
from dataclasses import dataclass
from pathlib import Path
from typing import Any

import triton
from triton.backends.compiler import GPUTarget
from triton.compiler import ASTSource

CAPABILITIES = (75, 80, 90)  # T4, A100, H100


@dataclass(frozen=True)
class MachineCode:
    opcodes: Counter[str]  # with their modifiers, such as LDG.E.128
    registers: int
    spilled_bytes: int

    def count(self, pattern: str = "") -> int:
        """The instructions whose opcode starts with a regular expression."""
        return sum(count for opcode, count in self.opcodes.items() if re.match(pattern, opcode))


def compile_for(
    capability: int, kernel: Any, signature: dict[str, str], constants: dict[str, Any], warps: int = 4
) -> MachineCode:
    """`signature` gives the run-time arguments' types, such as `*fp32` or `i64`. Pointers count as 16-byte aligned."""
    types = {name: signature.get(name, "constexpr") for name in kernel.arg_names}
    aligned = {(place,): [["tt.divisibility", 16]] for place, kind in enumerate(types.values()) if kind[0] == "*"}
    source = ASTSource(kernel, types, constants, aligned)
    options = {"num_warps": warps, "enable_fp_fusion": True}
    compiled = triton.compile(source, target=GPUTarget("cuda", capability, 32), options=options)
    with tempfile.TemporaryDirectory() as folder:
        binary = Path(folder, "kernel.cubin")
        binary.write_bytes(compiled.asm["cubin"])
        command = [triton.knobs.nvidia.cuobjdump.path, "-sass", "-res-usage", binary]
        listing = subprocess.run(command, capture_output=True, text=True, check=True).stdout
    opcodes = Counter(re.findall(r"^\s+/\*[0-9a-f]+\*/\s+(?:@\S+\s+)?([A-Z][\w.]*)", listing, re.MULTILINE))
    registers, spilled = map(int, re.findall(r"REG:(\d+) STACK:(\d+)", listing)[0])
    return MachineCode(opcodes, registers, spilled)
