"""A graph run or a recommender in words: its start, what each action added, and what its result is made of."""

from typing import Any

from gpu_embed.report.runs import ActionColours

_MEANINGS = {
    "carry": "adds the neighbours' mean as a view of its own, which helps even where linked nodes differ",
    "smooth": "adds a view in which each node is blended with the nodes near it",
    "LINE": "adds vectors that are trained to be close for nodes that the meta-path joins",
    "add": "adds a view, such as a summary of the linked rows",
    "bend": "adds curved functions of a node's own columns",
    "keep": "adds a constant, so that a vector's length shows in its direction",
    "double": "gives a view more weight",
    "halve": "gives views less weight",
    "drop": "takes views out",
    "sharpen": "gives the result's strongest directions more weight",
    "whiten": "evens out the weights of the result's directions",
}

_FILTER_MEANINGS = {
    "favour": "multiplies each item's score by a higher or a lower power of its popularity",
    "count": "changes how much some items of a user's history say",
    "trust": "changes how much the users with the shortest or the longest histories say",
    "blur": "adds the history's projection on some leading eigenvectors, which are the broad tastes",
    "sharpen": "takes away what a second trip along item-user-item reaches",
    "follow": "adds the items that share attributes with the history's",
}


def explain(model: Any) -> dict[str, Any] | None:
    """None for a run of another kind."""
    summary = model.summary
    if "plan" not in summary:
        return None
    colours, rewards = ActionColours(model), summary["rewards"] or [None] * (len(summary["plan"]) + 1)
    verbs = dict.fromkeys(colours.parts(action)[0] for action in model.curriculum)
    meanings = _FILTER_MEANINGS if "filter" in summary else _MEANINGS
    return {
        "target": summary.get("target"),
        "signals": summary["signals"],
        "start": rewards[0],
        "steps": [step | {"reward": reward} for step, reward in zip(summary["plan"], rewards[1:], strict=True)],
        "note": _note(summary),
        "meanings": {verb: meanings[verb] for verb in verbs if verb in meanings},
        "views": summary.get("views"),
        "filter": summary.get("filter"),
    }


def _note(summary: dict[str, Any]) -> str:
    if summary["reward"] is None:
        lacking = "pairs" if "filter" in summary else "labels"
        return f"There were too few {lacking} to judge an action by, so the planner made no search."
    if summary["plan"]:
        return ""
    if summary["simulations"]:
        return f"None of the {summary['simulations']:,} states that were tried gained enough over the start."
    return "The run was set to take no action, so the result is the start."
