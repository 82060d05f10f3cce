"""A user's MCP servers."""

from datetime import datetime

from fastapi import APIRouter
from pydantic import Field
from yarl import URL

from parley.core.access import Admin, Reader
from parley.core.schemas import HELD, Input, Name, Page, PathId, Schema
from parley.tools.mcp.authorization import Authorizer, BeginAuthorization, CompleteAuthorization
from parley.tools.mcp.service import McpServers, NewServer, ServerUpdate
from parley.tools.routes import ToolView, ToolViews
from parley.tools.settings import SavedServer, ServerStatus, SettingsStore


class McpServer(Schema):
    id: str
    name: str
    url: str = Field(description="Without its query, where some servers want a key.")
    header_names: list[str]
    uses_oauth: bool
    status: ServerStatus = Field(description="How the last discovery went.")
    problem: str | None
    discovered_at: datetime | None
    listing_id: str | None = Field(description="Changes whenever the tools do.")


class McpServerDetail(McpServer):
    tools: list[ToolView] = Field(description="With the grants that the default agent gives them.")
    skipped_tools: list[str] = Field(description="Tools whose schemas cannot be used.")


class Review(Input):
    listing_id: Name = Field(description="Of the tools that you have read.")


class AuthorizationBegun(Schema):
    authorization_url: str


def router(servers: McpServers, authorizer: Authorizer, settings: SettingsStore, views: ToolViews) -> APIRouter:
    routes = APIRouter(prefix="/api/mcp-servers", tags=["tools"])

    async def detail(owner: str, server: SavedServer) -> McpServerDetail:
        listing = await servers.listing(owner, server)
        tools = [tool for tool in await views.all(owner) if tool.name.startswith(f"{server.name}__")]
        return McpServerDetail(**dict(_view(server)), tools=tools, skipped_tools=listing.skipped if listing else [])

    @routes.post("", status_code=201, openapi_extra=HELD)
    async def add_mcp_server(body: NewServer, caller: Admin) -> McpServerDetail:
        """Connect a server over streamable HTTP, and discover its tools."""
        return await detail(caller.id, await servers.add(caller.id, body))

    @routes.get("")
    async def list_mcp_servers(caller: Reader) -> Page[McpServer]:
        """List your servers."""
        return Page(items=[_view(server) for server in (await settings.get(caller.id)).servers.values()])

    @routes.get("/{server_id}")
    async def get_mcp_server(server_id: PathId, caller: Reader) -> McpServerDetail:
        """Read a server, with its tools."""
        return await detail(caller.id, (await settings.get(caller.id)).server(server_id))

    @routes.patch("/{server_id}", openapi_extra=HELD)
    async def update_mcp_server(server_id: PathId, body: ServerUpdate, caller: Admin) -> McpServerDetail:
        """Replace its headers, and discover its tools again."""
        return await detail(caller.id, await servers.update(caller.id, server_id, body))

    @routes.delete("/{server_id}", status_code=204)
    async def remove_mcp_server(server_id: PathId, caller: Admin) -> None:
        """Forget a server, with its headers and tokens."""
        await servers.remove(caller.id, server_id)

    @routes.post("/{server_id}/refresh", openapi_extra=HELD)
    async def refresh_mcp_server(server_id: PathId, caller: Admin) -> McpServerDetail:
        """Discover its tools again. If that fails, `status` and `problem` say why, and the last tools stay."""
        return await detail(caller.id, await servers.refresh(caller.id, server_id))

    @routes.post("/{server_id}/review")
    async def review_mcp_server(server_id: PathId, body: Review, caller: Admin) -> McpServerDetail:
        """Accept the tools that the server has added or changed, so that their grants apply again."""
        return await detail(caller.id, await servers.review(caller.id, server_id, body.listing_id))

    @routes.post("/{server_id}/authorization", openapi_extra=HELD)
    async def begin_mcp_authorization(server_id: PathId, body: BeginAuthorization, caller: Admin) -> AuthorizationBegun:
        """Begin OAuth. Send the user to `authorization_url`."""
        return AuthorizationBegun(authorization_url=await authorizer.begin(caller.id, server_id, body))

    @routes.post("/{server_id}/authorization/complete", openapi_extra=HELD)
    async def complete_mcp_authorization(
        server_id: PathId, body: CompleteAuthorization, caller: Admin
    ) -> McpServerDetail:
        """Hand in what the redirect brought, and discover the server's tools."""
        return await detail(caller.id, await authorizer.complete(caller.id, server_id, body))

    return routes


def _view(server: SavedServer) -> McpServer:
    shown = {name: value for name, value in server if name in McpServer.model_fields}
    return McpServer(**shown | {"url": str(URL(server.url).with_query(None)), "uses_oauth": server.oauth is not None})
