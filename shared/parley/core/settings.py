"""What a deployment can set, each as a `PARLEY_` environment variable."""

from pathlib import Path
from typing import Annotated, Any, Self

from pydantic import AfterValidator, BeforeValidator, Field, ValidationError, model_validator
from pydantic_settings import BaseSettings, NoDecode, SettingsConfigDict
from yarl import URL

from parley.core.errors import SetupError


def _split(value: object) -> object:
    return [part.strip() for part in value.split(",") if part.strip()] if isinstance(value, str) else value


def _http_url(text: str) -> str:
    url = URL(text)
    if url.scheme not in ("http", "https") or not url.host:
        raise ValueError(f"{text!r} must start with http:// or https://")
    return text


Url = Annotated[str, AfterValidator(_http_url)]
Origin = Annotated[str, AfterValidator(lambda origin: origin.rstrip("/").lower())]
CommaSeparated = BeforeValidator(_split)


class Settings(BaseSettings):
    model_config = SettingsConfigDict(env_prefix="PARLEY_", env_ignore_empty=True)

    trusted_urls: Annotated[list[Url], NoDecode, CommaSeparated] = []
    allowed_origins: Annotated[list[Origin], NoDecode, CommaSeparated] = []

    openai_url: Url | None = None
    xai_url: Url | None = None
    nvidia_url: Url | None = None
    catalog: Path | None = None
    provider_timeout_seconds: float = Field(120, gt=0)

    browser: str | None = None
    browser_sandbox: bool = True
    twilio_url: Url = "https://api.twilio.com"
    texts_per_day: int = Field(500, ge=1)

    lease_seconds: float = Field(15, ge=3)
    remote_repair_seconds: float = Field(60, gt=0)
    remote_timeout_seconds: float = Field(330, gt=0, le=7 * 24 * 3600)
    turns_per_minute: int = Field(120, ge=1)
    unattended_runs_per_day: int = Field(500, ge=1)

    oidc_issuer: Url | None = None
    oidc_audience: Annotated[list[str], NoDecode, CommaSeparated] = []
    oidc_jwks_url: Url | None = None
    oidc_allow: Annotated[list[str], NoDecode, CommaSeparated] = []

    @model_validator(mode="after")
    def _issuer_is_complete(self) -> Self:
        if self.oidc_issuer and not self.oidc_audience:
            raise ValueError("PARLEY_OIDC_ISSUER needs PARLEY_OIDC_AUDIENCE: the client or project id in its tokens")
        if self.oidc_issuer and not self.oidc_allow:
            raise ValueError("PARLEY_OIDC_ISSUER needs PARLEY_OIDC_ALLOW: emails, domains, or the word anyone")
        return self

    @classmethod
    def load(cls, **overrides: Any) -> Self:
        try:
            return cls(**overrides)
        except ValidationError as invalid:
            problem = invalid.errors()[0]
            variable = f"PARLEY_{problem['loc'][0]}: ".upper() if problem["loc"] else ""
            raise SetupError(variable + problem["msg"].removeprefix("Value error, ")) from None
