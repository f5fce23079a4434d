"""The facts that every run's summary has."""

import platform
from typing import Any

import numpy as np
import torch

from gpu_embed.runs.session import Session
from gpu_embed.version import __version__


def session_facts(session: Session) -> dict[str, Any]:
    return {
        "seconds": round(session.seconds, 3),
        "stopped_early": session.stopped_early,
        "device": session.backend.device.type,
        "backend": session.backend.name,
        "ran_with": str(session.backend),
        "versions": {
            "gpu_embed": __version__,
            "python": platform.python_version(),
            "torch": str(torch.__version__),
            "numpy": np.__version__,
        },
    }
