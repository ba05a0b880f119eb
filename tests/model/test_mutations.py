"""`make planted` runs the mutations. This test checks only that each still applies to the source."""

import pytest

from tests.model.mutations import MUTATIONS, ROOT, apply_mutation


@pytest.mark.parametrize("name", MUTATIONS)
def test_mutation_applies_to_the_current_source(name):
    path, text = apply_mutation(name)
    assert text != (ROOT / path).read_text()
    compile(text, path, "exec")
