"""Compile the clustering kernels for NVIDIA cards, without one, and show what they would ask of it.

    python benchmarks/gpu/compile.py [--cards 80 90] [--only WORD ...]

The arguments and blocks are those of real launches. Exits with 1 if a kernel needs too much shared memory.
"""

import argparse
import re
import subprocess
import sys
import tempfile
from unittest.mock import patch

import torch
import triton
from triton.backends.compiler import GPUTarget
from triton.compiler import ASTSource

from softvox.cluster.gpu import kernels, launch

SHARED_KIB = {80: 163, 90: 227}  # for one program; sm_86 and sm_89 have 99
TYPES = {torch.float32: "*fp32", torch.float64: "*fp64", torch.int32: "*i32"}
CASES = [  # kernel, features, k, m, precision
    ("fused_pass", 16, 10, 2.0, torch.float32),
    ("fused_pass", 128, 64, 2.0, torch.float32),
    ("fused_pass", 1, 3, 2.0, torch.float32),
    ("fused_pass", 50, 20, None, torch.float32),
    ("fused_pass", 3, 100, 1.5, torch.float32),
    ("fused_pass", 300, 200, 1.5, torch.float32),
    ("fused_pass", 16, 10, 1.5, torch.float64),
    ("fused_pass", 64, 32, 2.0, torch.float64),
    ("fused_pass", 300, 200, None, torch.float64),
    ("settle", 3, 20, 2.0, torch.float32),
    ("settle", 40, 200, 1.5, torch.float64),
    ("nearest", 128, 64, None, torch.float32),
    ("distances", 5, 3, None, torch.float64),
]


def record_launch(name, features, k, m, dtype):
    """The kernel that softvox would launch for this case, with its arguments."""
    X, centers = torch.empty(1024, features, dtype=dtype), torch.empty(k, features, dtype=dtype)
    vector = torch.empty(1024, dtype=dtype)
    kernel = getattr(kernels, name, kernels.write_distances)
    with patch.object(kernel, "run") as run:
        if name == "fused_pass":
            launch.sum_pulls(X, None if m == 2 else vector, vector, vector, centers, m)
        elif name == "settle":
            launch.settle(X.T.contiguous().T, vector, vector, centers[None], m, 100)
        else:
            launch.distances(X, vector, vector, centers, vector.int() if name == "nearest" else None)
    return kernel, dict(zip(kernel.arg_names, run.call_args.args, strict=False)) | run.call_args.kwargs


def compile_for(card, kernel, arguments):
    """Specializes as a launch does: on integers that are 1, and on whatever is a multiple of 16."""
    signature, constants, aligned = {}, {}, {}
    for index, parameter in enumerate(kernel.params):
        name, value = parameter.name, arguments[parameter.name]
        is_tensor, is_special = torch.is_tensor(value), not parameter.do_not_specialize
        if parameter.is_constexpr or value is None or (is_special and not is_tensor and value == 1):
            signature[name], constants[name] = "constexpr", value
            continue
        signature[name] = TYPES[value.dtype] if is_tensor else "i32"
        if is_tensor or (is_special and value % 16 == 0):
            aligned[index,] = [["tt.divisibility", 16]]
    options = {name: arguments[name] for name in arguments.keys() - {*signature, "grid", "warmup"}}
    return triton.compile(
        ASTSource(kernel, signature, constants, aligned), GPUTarget("cuda", card, 32), options
    )


def disassemble(compiled):
    with tempfile.NamedTemporaryFile(suffix=".cubin") as file:
        file.write(compiled.asm["cubin"])
        file.flush()
        command = [triton.knobs.nvidia.cuobjdump.path, "-res-usage", "-sass", file.name]
        return subprocess.run(command, capture_output=True, text=True, check=True).stdout


def main():
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--cards", type=int, nargs="+", choices=SHARED_KIB, default=[80, 90])
    parser.add_argument("--only", nargs="+", default=[""], help="parts of the cases' names")
    given, all_fit = parser.parse_args(), True
    print("| case | card | registers | spilled bytes | shared bytes | tensor-core instructions |")
    print("|---|---|---|---|---|---|")
    for name, features, k, m, dtype in CASES:
        case = f"{name} d={features} k={k} m={m} {str(dtype).removeprefix('torch.')}"
        for card in given.cards if any(word in case for word in given.only) else []:
            compiled = compile_for(card, *record_launch(name, features, k, m, dtype))
            listing, shared = disassemble(compiled), compiled.metadata.shared
            registers, stack = re.search(r"REG:(\d+) STACK:(\d+)", listing).groups()
            products = ", ".join(sorted(set(re.findall(r"\b[HD]G?MMA\b", listing)))) or "none"
            print(f"| {case} | sm_{card} | {registers} | {stack} | {shared} | {products} |", flush=True)
            all_fit &= shared <= 1024 * SHARED_KIB[card]
    return int(not all_fit)


if __name__ == "__main__":
    sys.exit(main())
