"""`add SUMMARY`: a further path, window or aggregate of linked rows, such as the mean points of the last 10 results."""

from gpu_embed.curriculum.graph.views.catalogue import Views
from gpu_embed.curriculum.graph.views.mix import AddView
from gpu_embed.curriculum.graph.views.summarised import spare_views


def offered(views: Views) -> list[AddView]:
    return [AddView(f"add {title}", (title,)) for title in spare_views(views)]
