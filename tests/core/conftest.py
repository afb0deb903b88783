import pytest

from tests import tiny


@pytest.fixture(params=list(tiny.FORMS))
def form(request):
    return request.param


@pytest.fixture
def model(backbone, form):
    """float64, without dropout, and with no weight at its starting value."""
    return tiny.shaken(tiny.new_model(backbone, form))
