from functools import partial

import pytest

from tests.support.twilio import SETTINGS, FakeTwilio, Handset


@pytest.fixture
def twilio():
    with FakeTwilio() as fake:
        yield fake


@pytest.fixture
def deploy(deploy, twilio):
    def start(**options):
        deployment = deploy(twilio_url=twilio.origin, **options)
        deployment.add_user(operator=True).ok("PUT", "/api/operator/twilio", SETTINGS)
        return deployment

    return start


@pytest.fixture
def handset(twilio, deployment):
    return partial(Handset, twilio, deployment)


@pytest.fixture
def phone(handset, user):
    return handset().verified_by(user)
