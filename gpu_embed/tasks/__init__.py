"""What a run is asked for. A task says what its labels mean, how they are split, what rewards a plan, and the score."""

from gpu_embed.errors import InputError
from gpu_embed.tasks.classes import CLASSES
from gpu_embed.tasks.numbers import NUMBERS
from gpu_embed.tasks.task import Task


def task_named(name: str) -> Task:
    known = {task.name: task for task in (CLASSES, NUMBERS)}
    if name not in known:
        raise InputError(f"`task` must be {' or '.join(known)}, not {name!r}.")
    return known[name]
