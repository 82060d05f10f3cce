"""Gives every error the one shape: `{"error": {"code", "message"}}`."""

from typing import Any

from fastapi import Request
from fastapi.exceptions import RequestValidationError
from fastapi.responses import JSONResponse
from starlette.exceptions import HTTPException

from parley.core.errors import InvalidRequest, MethodNotAllowed, NotFound, ParleyError
from parley.core.schemas import Problem, Schema

_PROBLEMS_SHOWN = 5


class ErrorBody(Schema):
    error: Problem


def error_response(error: ParleyError, *, bare: bool = False) -> JSONResponse:
    """Ollama's clients expect the message `bare`."""
    # The message may quote the request, which may hold half a surrogate pair.
    message = error.message.encode(errors="replace").decode()
    return JSONResponse(
        {"error": message if bare else {"code": error.code, "message": message}}, error.status, error.headers
    )


async def answer_error(request: Request, error: Exception) -> JSONResponse:
    return error_response(_translated(request, error), bare="ollama" in getattr(request.scope.get("route"), "tags", ()))


def _translated(request: Request, error: Exception) -> ParleyError:
    if isinstance(error, RequestValidationError):
        return InvalidRequest(" ".join(_describe(problem) for problem in error.errors()[:_PROBLEMS_SHOWN]))
    if isinstance(error, HTTPException):
        if isinstance(error.__cause__, ParleyError):  # FastAPI wraps whatever reading the body raised.
            return error.__cause__
        if error.status_code == 404:
            return NotFound("route", request.url.path)
        if error.status_code == 405:
            refusal = MethodNotAllowed(f"This route does not take {request.method}. See /openapi.json.")
            refusal.headers.update(error.headers or {})
            return refusal
        return InvalidRequest("The body cannot be read. Send JSON, in UTF-8.")
    assert isinstance(error, ParleyError)
    return error


def _describe(problem: dict[str, Any]) -> str:
    """Names the field and the fault. It never repeats the value, which may be a secret."""
    if problem["type"] == "json_invalid":
        return f"The body is not JSON: {problem['ctx']['error']}, at character {problem['loc'][-1]}."
    if isinstance(problem.get("input"), bytes):
        return "Send the body as JSON, with the header `Content-Type: application/json`."
    field = ".".join(str(part)[:100] for part in problem["loc"][1:]) or problem["loc"][0]
    reason = "there is no such field" if problem["type"] == "extra_forbidden" else problem["msg"]
    return f"{field}: {reason.removeprefix('Value error, ')}."
