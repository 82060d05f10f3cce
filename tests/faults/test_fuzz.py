"""Schemathesis sends every route what its schema allows, and what it does not. `FUZZ_EXAMPLES=50` sends more."""

import logging
import os
import socket

import pytest
import requests
import schemathesis
from hypothesis import HealthCheck, Phase, given, settings
from hypothesis import strategies as st
from schemathesis import GenerationMode

from tests.faults.household import move_in

EXAMPLES = int(os.environ.get("FUZZ_EXAMPLES", "0"))
pytestmark = [pytest.mark.only_on("local"), pytest.mark.timeout(0 if EXAMPLES else 300)]
_SHARED_NAMES = {"provider_id": "openai", "medium": "sms", "model": "fake", "number": 0}


@pytest.fixture
def own_ports(monkeypatch, provider, near):
    """No name resolves, and an address in a made-up URL needs no name. So connections are refused too."""
    ports, connect = {provider.port, *(server.port for server in vars(near).values())}, socket.socket.connect

    def connect_to_own(self, address):
        if address[0] != "127.0.0.1" or address[1] not in ports:
            raise ConnectionRefusedError
        return connect(self, address)

    monkeypatch.setattr(socket.socket, "connect", connect_to_own)
    return ports


def test_no_request_is_a_fault_of_parleys_own(deploy, near, own_ports, provider, caplog):
    deployment = deploy(**near.settings)
    own_ports.add(int(deployment.url.rpartition(":")[2]))
    home, operator = move_in(deployment, near), deployment.add_user(operator=True)
    schema = schemathesis.openapi.from_dict(operator.ok("GET", "/openapi.json"))
    operations = [result.ok() for result in schema.get_all_operations()]
    faults, statuses = {}, set()
    with requests.Session() as session:
        session.trust_env = False
        # What deletes, or changes the account, comes last, so that the rest still have something to work on.
        for operation in sorted(operations, key=lambda each: (each.method == "delete", "/operator/" in each.path)):
            caller = operator if "/operator/" in operation.path else home.user
            for case in _cases(operation, _SHARED_NAMES | home.ids):
                caplog.clear()
                headers = {"authorization": f"Bearer {caller.key}"}
                answer = case.call(deployment.url, session, headers, allow_redirects=False, timeout=60)
                statuses.add(answer.status_code)
                logged = [r.fields for r in caplog.records if r.name == "parley" and r.levelno >= logging.ERROR]
                if answer.status_code == 500 or logged:
                    faults.setdefault(operation.label, (case.path_parameters, case.query, case.body, logged))
    provider.objections.clear()  # The compatible routes pass on whatever they are given.
    assert not faults, "\n\n".join(f"{label}: {fault}" for label, fault in faults.items())
    assert statuses >= {200, 201, 202, 204, 404, 422}


def _cases(operation, ids):
    """Most are about things that exist, or they would get no further than a 404."""
    cases = []

    @settings(max_examples=EXAMPLES or 2, phases=[Phase.generate], suppress_health_check=list(HealthCheck))
    @given(
        case=st.one_of([operation.as_strategy(generation_mode=mode) for mode in _modes_of(operation)]),
        made_up=st.sampled_from([False, False, False, True]),
    )
    def collect(case, made_up):
        for place in (case.path_parameters, case.body):
            if isinstance(place, dict) and not made_up:
                place.update({name: ids[name] for name in place.keys() & ids.keys()})
        if case.query and str(case.query.get("wait")).replace(".", "").isdigit():
            case.query["wait"] = 0
        cases.append(case)

    collect()
    return cases


def _modes_of(operation):
    """Wrong input is slow to make, and mostly meets the one validator, so only the long pass has it."""
    return list(GenerationMode) if EXAMPLES and operation.body else [GenerationMode.POSITIVE]
