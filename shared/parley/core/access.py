"""Who is calling, and what their token lets them do. A route names its need in its signature."""

from dataclasses import dataclass
from typing import Annotated, Literal, get_args

from fastapi import Depends, Request
from fastapi.security import HTTPBearer

from parley.core.errors import Forbidden, Unauthenticated

Scope = Literal["read", "run", "admin"]
SCOPES: tuple[Scope, ...] = get_args(Scope)


@dataclass(frozen=True, slots=True)
class Caller:
    id: str
    scope: Scope
    operator: bool
    key_id: str | None = None

    def has(self, scope: Scope) -> bool:
        return SCOPES.index(self.scope) >= SCOPES.index(scope)


class Requires(HTTPBearer):
    def __init__(self, scope: Scope, *, operator: bool = False) -> None:
        super().__init__(scheme_name="bearer", description="A Parley API key, or an OIDC ID token.")
        self.scope, self.operator = scope, operator

    async def __call__(self, request: Request) -> Caller:  # type: ignore[override]
        scheme, _, token = request.headers.get("authorization", "").partition(" ")
        if scheme.lower() != "bearer" or not token.strip():
            raise Unauthenticated("Send an API key or an OIDC token in the header `Authorization: Bearer …`.")
        caller: Caller = await request.app.state.authenticate(token.strip())
        if not caller.has(self.scope):
            raise Forbidden(f"This needs a key with the scope {self.scope!r}, and yours has {caller.scope!r}.")
        if self.operator and not caller.operator:
            raise Forbidden("Only an operator of this deployment can do this.")
        return caller


Reader = Annotated[Caller, Depends(Requires("read"))]
Runner = Annotated[Caller, Depends(Requires("run"))]
Admin = Annotated[Caller, Depends(Requires("admin"))]
Operator = Annotated[Caller, Depends(Requires("admin", operator=True))]
