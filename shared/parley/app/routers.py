"""Every group of routes but those of a turn. Routes are tried in order, so the busiest come first."""

from collections.abc import Callable

from fastapi import APIRouter

from parley.app.services import Services


def builders(services: Services) -> list[Callable[[], list[APIRouter]]]:
    def notifications() -> list[APIRouter]:
        from parley.notifications.routes import router

        return [
            router(services.store, services.updates, services.webhooks, holds_requests=services.backend.holds_requests)
        ]

    def settings() -> list[APIRouter]:
        from parley.accounts import routes as accounts
        from parley.agents import routes as agents
        from parley.providers import routes as providers

        return [
            accounts.router(services.users, services.api_keys),
            providers.router(services.providers, services.provider_checker),
            agents.router(services.agents),
        ]

    def tools() -> list[APIRouter]:
        from parley.tools import routes as tools
        from parley.tools.mcp import routes as mcp

        views = tools.ToolViews(
            services.toolbox, services.tool_settings, services.agents, services.providers.connections
        )
        return [
            tools.router(views, services.tool_settings, services.web_search),
            mcp.router(services.mcp_servers, services.mcp_authorizer, services.tool_settings, views),
        ]

    def media() -> list[APIRouter]:
        from parley.attachments import routes as attachments
        from parley.images import routes as images
        from parley.voice import routes as voice

        return [
            attachments.router(services.attachments, services.uploads),
            images.router(services.engine, services.chats),
            voice.router(services.transcription),
        ]

    def background_work() -> list[APIRouter]:
        from parley.delegation import routes as delegation
        from parley.schedules import routes as schedules

        return [schedules.router(services.schedules), delegation.router(services.children)]

    def usage() -> list[APIRouter]:
        from parley.usage.routes import router

        return [router(services.store, services.budgets, services.users, services.api_keys)]

    gateway, *features = services.routers
    return [gateway, notifications, settings, media, background_work, tools, usage, *features]
