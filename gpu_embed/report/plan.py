"""A graph run in words: what it started from, what each action added, and what its result is made of."""

from typing import Any

from gpu_embed.report.runs import ActionColours

_MEANINGS = {
    "carry": "adds the neighbours' mean as a view of its own, which helps even where linked nodes differ",
    "smooth": "adds a view in which each node is blended with the nodes near it",
    "LINE": "adds vectors that are trained to be close for nodes that the meta-path joins",
    "bend": "adds curved functions of a node's own columns",
    "keep": "adds a constant, so that a vector's length shows in its direction",
    "double": "gives a view more weight",
    "halve": "gives views less weight",
    "drop": "takes views out",
    "sharpen": "gives the result's strongest directions more weight",
    "whiten": "evens out the weights of the result's directions",
}


def explain(model: Any) -> dict[str, Any] | None:
    """None for a run of another kind."""
    summary = model.summary
    if "plan" not in summary:
        return None
    colours, rewards = ActionColours(model), summary["rewards"] or [None] * (len(summary["plan"]) + 1)
    verbs = dict.fromkeys(colours.parts(action)[0] for action in model.curriculum)
    return {
        "target": summary["target"],
        "signals": summary["signals"],
        "start": rewards[0],
        "steps": [step | {"reward": reward} for step, reward in zip(summary["plan"], rewards[1:], strict=True)],
        "note": _note(summary),
        "meanings": {verb: _MEANINGS[verb] for verb in verbs if verb in _MEANINGS},
        "views": summary["views"],
    }


def _note(summary: dict[str, Any]) -> str:
    if summary["reward"] is None:
        return "There were too few labels to judge an action by, so the planner made no search."
    if summary["plan"]:
        return ""
    if summary["simulations"]:
        return f"None of the {summary['simulations']:,} states that were tried gained enough over the start."
    return "The run was set to take no action, so the result is the start."
