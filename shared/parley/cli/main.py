"""The commands and their options. Each imports what it needs when it runs, so that none pays for another."""

import shlex
import sys
from pathlib import Path
from typing import Annotated

import typer
from platformdirs import user_data_path

from parley.core.errors import ParleyError, SetupError

app = typer.Typer(
    help="Parley: a chat backend that never loses or doubles a message.",
    no_args_is_help=True,
    add_completion=False,
    pretty_exceptions_enable=False,
)
app.add_typer(users := typer.Typer(help="Manage users.", no_args_is_help=True), name="user")
app.add_typer(runs := typer.Typer(help="Look into runs.", no_args_is_help=True), name="runs")

DEFAULT_DATA = user_data_path("parley")
Data = Annotated[Path, typer.Option(envvar="PARLEY_DATA", help="The local server's data folder.", resolve_path=True)]
Url = Annotated[str | None, typer.Option(envvar="PARLEY_URL", help="A server's address. Default: the local one.")]
Key = Annotated[str | None, typer.Option(envvar="PARLEY_KEY", help="An API key. Default: the local owner's.")]


@app.command()
def serve(
    host: Annotated[str, typer.Option(help="The address to listen on.")] = "127.0.0.1",
    port: Annotated[int, typer.Option(help="The port to listen on.")] = 8000,
    data: Data = DEFAULT_DATA,
    model_url: Annotated[str | None, typer.Option(help="Give the owner this OpenAI-compatible server.")] = None,
    model: Annotated[list[str] | None, typer.Option(help="A model on that server. May be repeated.")] = None,
    starter_model: Annotated[
        bool, typer.Option("--starter-model", help="Run a small model for users who have no provider.")
    ] = False,
) -> None:
    """Run the API, background runs and timers in one process."""
    if bool(model_url) != bool(model):
        raise typer.BadParameter("--model-url and --model go together.")
    if model_url and not model_url.startswith(("http://", "https://")):
        raise typer.BadParameter("--model-url must start with http:// or https://.")
    from parley.local.server import ServeOptions, serve

    chat_command = shlex.join([sys.argv[0], "chat", *([] if data == DEFAULT_DATA.resolve() else ["--data", str(data)])])
    serve(ServeOptions(data, host, port, model_url, model or [], starter_model, chat_command))


@app.command()
def chat(
    message: Annotated[str | None, typer.Argument(help="Print one reply and exit. Piped input counts too.")] = None,
    latest: Annotated[bool, typer.Option("--continue", "-c", help="Continue your latest chat.")] = False,
    chat_id: Annotated[str | None, typer.Option("--chat", help="Continue the chat with this id.")] = None,
    provider: Annotated[str | None, typer.Option(help="The provider to answer with.")] = None,
    model: Annotated[str | None, typer.Option(help="The model to answer with.")] = None,
    agent: Annotated[str | None, typer.Option(help="The id of the agent to answer as.")] = None,
    url: Url = None,
    key: Key = None,
    data: Data = DEFAULT_DATA,
) -> None:
    """Chat in the terminal. Ctrl-C stops a reply, and /help lists the commands."""
    from parley.cli.chat import run_chat
    from parley.cli.client import Client

    given = {"provider": provider, "model": model, "agent_id": agent}
    choices = {field: value for field, value in given.items() if value}
    raise typer.Exit(run_chat(Client.locate(url, key, data), message, chat_id, latest, choices))


@users.command("add")
def add_user(
    email: Annotated[str, typer.Argument(help="Counts as verified.")],
    name: Annotated[str | None, typer.Option(help="The name that others see.")] = None,
    operator: Annotated[bool, typer.Option("--operator", help="Let them manage users and shared keys.")] = False,
    data: Data = DEFAULT_DATA,
) -> None:
    """Create a user, or find them, and print a new admin key. Works while the server runs."""
    from parley.cli.admin import add_user, local_store

    print(add_user(local_store(data, create=True), email, name, operator))


@runs.command("show")
def show_run(run_id: str, url: Url = None, key: Key = None, data: Data = DEFAULT_DATA) -> None:
    """Print a run: its status, model and usage, and for a failure the step and what the provider answered."""
    from parley.cli.admin import find_run, local_store
    from parley.cli.runs import describe_run, fetch_run

    print(describe_run(fetch_run(run_id, url, key, data) if url or key else find_run(local_store(data), run_id)))


def main() -> None:
    try:
        app()
    except (ParleyError, SetupError) as error:
        sys.exit(f"parley: {error}")
