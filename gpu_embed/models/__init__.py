"""The public classes. Each registers its `kind` on import, so a run of any kind opens from anywhere in the package."""

from gpu_embed.models.compression import Compression
from gpu_embed.models.curriculum import Curriculum
from gpu_embed.models.link_predictor import LinkPredictor
from gpu_embed.models.lqanr import LQANR
from gpu_embed.models.meta_paths import MetaPaths
from gpu_embed.models.recommender import Recommender
from gpu_embed.models.spectral import SpectralCodes

__all__ = ["LQANR", "Compression", "Curriculum", "LinkPredictor", "MetaPaths", "Recommender", "SpectralCodes"]
