"""The workflows port on Step Functions."""

from msgspec import json

from parley.backends.aws.clients import Clients, ignoring
from parley.backends.ports import Ticket


class StepFunctionsWorkflows:
    def __init__(self, clients: Clients, state_machine: str) -> None:
        self._clients, self._state_machine = clients, state_machine

    async def start(self, ticket: Ticket) -> None:
        with ignoring("ExecutionAlreadyExists"):
            await self._clients.call(
                "stepfunctions",
                "start_execution",
                stateMachineArn=self._state_machine,
                name=ticket.name,
                input=json.encode({"ticket": ticket}).decode(),
            )
