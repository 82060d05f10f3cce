"""Shows a run to someone who is finding out what went wrong."""

import asyncio
from pathlib import Path

from parley.cli.client import Client
from parley.cli.render import printable
from parley.runs.models import Run


def fetch_run(run_id: str, url: str | None, key: str | None, data: Path) -> Run:
    async def fetch() -> Run:
        async with Client.locate(url, key, data) as client:
            return Run.model_validate(await client.call("GET", "runs", run_id))

    return asyncio.run(fetch())


def describe_run(run: Run) -> str:
    usage, error = run.usage, run.error
    facts = {
        "Run": run.id,
        "Chat": run.chat_id,
        "Status": run.status,
        "Provider": run.provider,
        "Model": run.model,
        "Served by": run.served_model,
        "Profile": run.profile,
        "Began": run.created_at.isoformat(timespec="seconds"),
        "Took": run.ended_at and f"{(run.ended_at - run.created_at).total_seconds():.2f} s",
        "Tokens": f"{usage.input_tokens} in, {usage.output_tokens} out{' (estimated)' * usage.estimated}",
        "Cost": f"${usage.cost_micros / 1e6:.6f}",
        "Error": error and f"{error.code}: {error.message}",
        "Failed step": error and error.step,
        "Provider status": error and error.provider_status,
        "Provider request id": error and error.provider_request_id,
        "Trace": run.trace_id,
        "Execution": run.execution,
        "Retried by": run.retried_by,
    }
    return printable("\n".join(f"{name:<21}{value}" for name, value in facts.items() if value))
