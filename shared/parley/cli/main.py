"""The commands and their options. Each imports what it needs when it runs, so that none pays for another."""

import shlex
import sys
from importlib.util import find_spec
from pathlib import Path
from typing import TYPE_CHECKING, Annotated

import typer
from platformdirs import user_data_path

from parley.core.errors import ParleyError, SetupError

if TYPE_CHECKING:
    from parley.cli.stack import DeployedStack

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
Stack = Annotated[str | None, typer.Option(help="Work on this AWS stack, with your AWS credentials.")]
Region = Annotated[str | None, typer.Option(envvar="AWS_REGION", help="The stack's region. Default: your profile's.")]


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
    image: Annotated[
        list[Path] | None,
        typer.Option(help="Attach this image to the first message. May be repeated.", exists=True, dir_okay=False),
    ] = None,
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
    raise typer.Exit(run_chat(Client.locate(url, key, data), message, image or [], chat_id, latest, choices))


@app.command("import")
def import_chats(
    file: Annotated[Path, typer.Argument(help="JSON, or a zip.", exists=True, dir_okay=False)],
    agent: Annotated[str | None, typer.Option(help="Give every chat the agent with this id.")] = None,
    url: Url = None,
    key: Key = None,
    data: Data = DEFAULT_DATA,
) -> None:
    """Import an export of Parley's, ChatGPT's or Open WebUI's, or a list of messages."""
    from parley.cli.client import Client
    from parley.cli.transfer import import_file

    raise typer.Exit(0 if import_file(Client.locate(url, key, data), file, agent) else 1)


@app.command()
def export(
    file: Annotated[Path, typer.Argument(help="A new file. For one chat, .md gives Markdown.", dir_okay=False)],
    chat_id: Annotated[str | None, typer.Option("--chat", help="Export only the chat with this id.")] = None,
    url: Url = None,
    key: Key = None,
    data: Data = DEFAULT_DATA,
) -> None:
    """Export your account as a zip, or one chat as JSON or Markdown."""
    from parley.cli.client import Client
    from parley.cli.transfer import export_to

    export_to(Client.locate(url, key, data), file, chat_id)


@app.command()
def backup(
    folder: Annotated[Path, typer.Argument(help="A new folder.", resolve_path=True)], data: Data = DEFAULT_DATA
) -> None:
    """Copy the local data folder consistently, even while the server runs."""
    from parley.backends.local.backup import back_up

    back_up(data, folder)
    print(f"Backed up. To restore, run: parley serve --data {shlex.quote(str(folder))}")


@users.command("add")
def add_user(
    email: Annotated[str, typer.Argument(help="Counts as verified.")],
    name: Annotated[str | None, typer.Option(help="The name that others see.")] = None,
    operator: Annotated[bool, typer.Option("--operator", help="Let them manage users and shared keys.")] = False,
    data: Data = DEFAULT_DATA,
    stack: Stack = None,
    region: Region = None,
) -> None:
    """Create a user, or find them, and print a new admin key. On a stack, also invite them to sign in."""
    from parley.cli.admin import add_user, local_store

    if stack:
        deployed = _find_stack(stack, region)
        print(add_user(deployed.store(), email, name, operator))
        print(deployed.invite(email), file=sys.stderr)
    else:
        print(add_user(local_store(data, create=True), email, name, operator))


@runs.command("show")
def show_run(
    run_id: str, url: Url = None, key: Key = None, data: Data = DEFAULT_DATA, stack: Stack = None, region: Region = None
) -> None:
    """Print a run: its status, model and usage, and for a failure the step and what the provider answered."""
    from parley.cli.admin import find_run, local_store
    from parley.cli.runs import describe_run, fetch_run

    if stack:
        run = find_run(_find_stack(stack, region).store(), run_id)
    else:
        run = fetch_run(run_id, url, key, data) if url or key else find_run(local_store(data), run_id)
    print(describe_run(run))


@app.command()
def doctor(
    url: Annotated[str, typer.Argument(help="The deployment's address.")], key: Key = None, data: Data = DEFAULT_DATA
) -> None:
    """Check a deployment: sign-in, a stream, a cancel and a background run. It makes three short model calls."""
    from parley.cli.client import Client
    from parley.cli.doctor import examine

    if not url.startswith(("http://", "https://")):
        raise typer.BadParameter("The address must start with http:// or https://.")
    raise typer.Exit(0 if examine(Client.locate(url, key, data)) else 1)


def _find_stack(name: str, region: str | None) -> "DeployedStack":
    if find_spec("botocore") is None:
        raise SetupError("--stack needs the AWS libraries. Install them with `make install`.")
    from parley.cli.stack import DeployedStack

    return DeployedStack(name, region)


def main() -> None:
    try:
        app()
    except (ParleyError, SetupError) as error:
        sys.exit(f"parley: {error}")
