from gpu_embed.tasks import task_named as scoring_for

__all__ = ["scoring_for"]
