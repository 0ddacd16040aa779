"""The `covers` mark, which says what a test's PTX must hold."""

import pytest
from features import holds


@pytest.fixture
def check_claims(request):
    """check_claims(ptx) asserts that the PTX holds each feature the test claims."""
    claims = [f for mark in request.node.iter_markers("covers") for f in mark.args]

    def check(ptx):
        assert claims
        assert not [feature for feature in claims if not holds(ptx, feature)]

    return check
