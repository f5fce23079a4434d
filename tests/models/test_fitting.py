"""A fit swaps the model's result, or leaves it alone."""

import copy
import weakref

import pytest
import torch

from gpu_embed import InputError
from tests.toy import Toy


@pytest.mark.parametrize(
    ("error", "seen"),
    [(KeyboardInterrupt, KeyboardInterrupt), (MemoryError, InputError), (torch.OutOfMemoryError, InputError)],
)
def test_an_error_that_is_kept_holds_no_tensor_and_the_earlier_fit_stands(films, error, seen):
    model, watched = Toy().fit(films), []
    earlier = model.embedding

    def fail(_):
        local = torch.ones(9)
        watched.append(weakref.ref(local))
        raise error

    model.after_step = fail
    with pytest.raises(seen) as kept:
        model.fit(films)
    assert kept.tb is not None
    assert [each() for each in watched] == [None]
    assert model.embedding is earlier


def test_edits_and_fits_leave_a_copy_of_the_model_alone(films):
    model = Toy().fit(films)
    twin, vectors = copy.copy(model), model.embedding
    model.remove("alien")
    model.labels = None
    assert model.fit(films.take([0, 1])).embedding.ids == ["alien", "aliens"]
    assert twin.embedding is vectors
    assert len(twin.labels) == 3


def test_a_model_without_a_result_lacks_its_attributes():
    model = Toy()
    assert not hasattr(model, "embedding") and not hasattr(model, "summary")
    assert model.labels is None and model.recipe is None
