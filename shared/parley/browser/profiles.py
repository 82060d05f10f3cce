"""Saves profiles, and opens one for a task. Logins and sessions are sealed in an item that no turn reads."""

from contextlib import suppress
from dataclasses import dataclass, field
from typing import TYPE_CHECKING

from msgspec import Struct, json
from yarl import URL

from parley.accounts.vault import Sealed, Vault
from parley.agents.service import Agents
from parley.backends.records import Record, user_partition
from parley.backends.store import Store, retrying
from parley.backends.table import Key
from parley.browser.library import BrowserProfile, Library
from parley.core.errors import InvalidRequest, NotFound
from parley.core.ids import new_id
from parley.core.outbound import Outbound
from parley.core.schemas import Json

if TYPE_CHECKING:
    from parley.browser.inputs import BrowserProfileUpdate, NewBrowserProfile

MOST_PROFILES = 50


class Login(Struct):
    sign_in_url: str
    username: str
    password: str


class ProfileSecrets(Record):
    owner: str
    id: str
    login: Sealed | None = None
    session: Sealed | None = None

    @staticmethod
    def key_of(owner: str, profile_id: str) -> Key:
        return Key(user_partition(owner), f"BROWSER#{profile_id}")

    def table_key(self) -> Key:
        return self.key_of(self.owner, self.id)


@dataclass
class Account:
    """A profile, unsealed for one task."""

    profile: BrowserProfile
    sealed: ProfileSecrets
    login: Login | None = field(repr=False)
    session: Json | None = field(repr=False)


class Profiles:
    def __init__(self, store: Store, vault: Vault, agents: Agents, outbound: Outbound) -> None:
        self._store, self._vault, self._agents, self._outbound = store, vault, agents, outbound

    async def all(self, owner: str) -> list[BrowserProfile]:
        return list((await Library.of(self._store, owner)).profiles.values())

    async def create(self, owner: str, new: "NewBrowserProfile") -> BrowserProfile:
        async def attempt() -> BrowserProfile:
            library = await Library.of(self._store, owner)
            if len(library.profiles) >= MOST_PROFILES:
                raise InvalidRequest(f"You may have {MOST_PROFILES} browser profiles at most. Delete one first.")
            profile = BrowserProfile(id=new_id("profile"), label=new.label, origins=[], agent_ids=new.agent_ids)
            library.profiles[profile.id] = profile
            return await self._save(library, ProfileSecrets(owner=owner, id=profile.id), new)

        return await retrying(attempt)

    async def update(self, owner: str, profile_id: str, update: "BrowserProfileUpdate") -> BrowserProfile:
        async def attempt() -> BrowserProfile:
            return await self._save(*await self._read(owner, profile_id), update)

        return await retrying(attempt)

    async def delete(self, owner: str, profile_id: str) -> None:
        async def attempt() -> None:
            library, sealed = await self._read(owner, profile_id)
            del library.profiles[profile_id]
            await self._store.commit(library, sealed.removal())

        await retrying(attempt)

    async def open(self, owner: str, agent_id: str, handle: str) -> Account:
        """Raises `NotFound` alike for another user's, another agent's, and one that is not ready."""
        library, sealed = await self._read(owner, handle)
        if handle not in library.profiles_of(agent_id):
            raise NotFound("browser profile", handle)
        login, session = await self._unseal(sealed, sealed.login), await self._unseal(sealed, sealed.session)
        return Account(library.profiles[handle], sealed, json.decode(login, type=Login | None), json.decode(session))

    async def keep_session(self, account: Account, session: Json) -> None:
        """Unless the profile has been changed or deleted since the task opened it."""
        sealed = account.sealed

        async def attempt() -> None:
            library, current = await self._read(sealed.owner, sealed.id)
            if current.version == sealed.version:
                profile = library.profiles[sealed.id]
                current.session, profile.has_session = await self._seal(sealed, _own_part(session, profile)), True
                await self._store.commit(library, current)

        with suppress(NotFound):
            await retrying(attempt)

    async def _read(self, owner: str, profile_id: str) -> tuple[Library, ProfileSecrets]:
        library = await Library.of(self._store, owner)
        if profile_id not in library.profiles:
            raise NotFound("browser profile", profile_id)
        sealed = await self._store.get(ProfileSecrets, ProfileSecrets.key_of(owner, profile_id))
        if sealed is None:
            raise NotFound("browser profile", profile_id)
        return library, sealed

    async def _save(self, library: Library, sealed: ProfileSecrets, update: "BrowserProfileUpdate") -> BrowserProfile:
        profile, given = library.profiles[sealed.id], update.model_fields_set
        for name in given & {"label", "origins", "agent_ids"}:
            setattr(profile, name, getattr(update, name))
        for origin in update.origins:
            await self._outbound.vet(origin)
        for agent_id in update.agent_ids:
            await self._agents.get(library.owner, agent_id)
        if "login" in given:
            # The page's address is sealed with the password, so that no later change can send the password elsewhere.
            profile.sign_in_url = update.login.sign_in_url if update.login else None
            sealed.login = await self._seal(sealed, update.login.model_dump()) if update.login else None
            sealed.session = None
        if "session" in given:
            own = _own_part(update.session.model_dump(by_alias=True), profile) if update.session else None
            if own and not (own["cookies"] or own["origins"]):
                raise InvalidRequest("session: it holds nothing for this profile's origins.")
            sealed.session = await self._seal(sealed, own) if own else None
        if profile.sign_in_url and str(URL(profile.sign_in_url).origin()) not in profile.origins:
            raise InvalidRequest(f"origins: they must include the sign-in page's, {URL(profile.sign_in_url).origin()}.")
        profile.has_session, profile.ready = bool(sealed.session), bool(sealed.session or sealed.login)
        await self._store.commit(library, sealed)
        return profile

    async def _seal(self, holder: ProfileSecrets, secret: Json) -> Sealed:
        return await self._vault.seal(json.encode(secret), owner=holder.owner, purpose=f"browser {holder.id}")

    async def _unseal(self, holder: ProfileSecrets, secret: Sealed | None) -> bytes:
        return await self._vault.open(secret, owner=holder.owner, purpose=f"browser {holder.id}") if secret else b"null"


def _own_part(session: Json, profile: BrowserProfile) -> Json:
    """Without what other sites stored, so that no task carries their cookies."""
    hosts = [f".{URL(origin).raw_host}" for origin in profile.origins]
    return {
        "cookies": [
            cookie
            for cookie in session["cookies"]
            if any(host.endswith(f".{cookie['domain'].lstrip('.')}") for host in hosts)
        ],
        "origins": [each for each in session["origins"] if each["origin"] in profile.origins],
    }
