"""Runs the whole suite, then its core once more in each way that lavapipe would otherwise hide.

python test/ways.py [WAY...]
"""

import os
import subprocess
import sys
import time
from pathlib import Path

ROOT = Path(__file__).resolve().parent.parent


def mesa_cache(name):
    # Mesa's cache keys leave out the vector width.
    return {"MESA_SHADER_CACHE_DIR": str(ROOT / "build" / f"mesa-{name}")}


def system_lavapipe():
    manifests = Path("/usr/share/vulkan/icd.d").glob("lvp_icd*.json")
    return os.pathsep.join(map(str, manifests)) or sys.exit("Install mesa-vulkan-drivers")


WAYS = {
    "default": dict,
    # The layer cannot see through device addresses. Its first complaint ends the process.
    "validation": lambda: {
        "TORCH_EXT_DISABLE": "device_address,matrix_layout",
        "VK_INSTANCE_LAYERS": "VK_LAYER_KHRONOS_validation",
        "VK_KHRONOS_VALIDATION_VALIDATE_SYNC": "true",
        "VK_KHRONOS_VALIDATION_SYNCVAL_SHADER_ACCESSES_HEURISTIC": "true",
        "VK_KHRONOS_VALIDATION_DEBUG_ACTION": (
            "VK_DBG_LAYER_ACTION_LOG_MSG,VK_DBG_LAYER_ACTION_BREAK"
        ),
    },
    "small-gpu": lambda: {
        "TORCH_EXT_DISABLE": "host_visible,float16,float64,float_atomics",
        "TORCH_EXT_MAX_RANGE": "65536",
        "TORCH_EXT_MAX_COST": "65536",
        "TORCH_EXT_TUNING": "class=gpu",
    },
    "width-128": lambda: {
        "LP_NATIVE_VECTOR_WIDTH": "128",
        "TORCH_EXT_DISABLE": "host_import",
        **mesa_cache("128"),
    },
    # At this width, Mesa 26's compiler crashes wherever it joins two words into 64 bits.
    "width-512": lambda: {
        "LP_NATIVE_VECTOR_WIDTH": "512",
        "VK_DRIVER_FILES": system_lavapipe(),
        **mesa_cache("512"),
    },
    "system-mesa": lambda: {"VK_DRIVER_FILES": system_lavapipe()},
}


def main(names):
    seconds, failed = {}, []
    for name in names or WAYS:
        print(f"== {name}", flush=True)
        # Each worker has a core to itself, and lavapipe's own threads would only add latency.
        environment = {"LP_NUM_THREADS": "0", "OMP_NUM_THREADS": "1"} | os.environ | WAYS[name]()
        selection = [] if name == "default" else ["-m", "core"]
        start = time.monotonic()
        # -P keeps the checkout from shadowing a package that is installed elsewhere.
        command = [sys.executable, "-P", "-m", "pytest", "-q", "-n", "auto", *selection]
        if subprocess.run(command, cwd=ROOT, env=environment).returncode != 0:
            failed.append(name)
        seconds[name] = time.monotonic() - start
    for name, taken in seconds.items():
        print(f"{name:12} {'FAILED' if name in failed else 'ok':7} {taken:4.0f} s")
    return bool(failed)


if __name__ == "__main__":
    sys.exit(main(sys.argv[1:]))
