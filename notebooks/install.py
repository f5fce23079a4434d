import importlib.util
import subprocess
import sys
from pathlib import Path


def find_source():
    """A clone or a wheel in or near this folder, or else one that you give."""
    here = Path.cwd()
    for folder in (here, *here.parents, *sorted(here.glob("*/"))):
        if any(folder.glob("pyproject.toml")) and any(folder.glob("gpu_embed/__init__.py")):
            return folder
    if wheels := [*here.glob("gpu_embed-*-any.whl"), *here.glob("*/gpu_embed-*-any.whl")]:
        return max(wheels, key=lambda wheel: wheel.stat().st_mtime)
    try:
        from google.colab import files
    except ImportError:
        return input("The path of gpu_embed's clone or wheel, or git+URL: ").strip()
    print("Upload gpu_embed's wheel, or a zip file of its clone.")
    return next((here / name for name in files.upload()), "")


# A clone named gpu_embed is found too, as a package with no origin.
if not getattr(importlib.util.find_spec("gpu_embed"), "origin", None):
    if not (source := str(find_source())):
        raise RuntimeError("No clone or wheel was given. In a clone, `pip wheel --no-deps .` builds the wheel.")
    pip = subprocess.run([sys.executable, "-m", "pip", "install", "--quiet", source], capture_output=True, text=True)
    if pip.returncode:
        raise RuntimeError(f"Could not install {source}.\n{pip.stderr}")
    importlib.invalidate_caches()
