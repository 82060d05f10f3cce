"""A thousand reminders due in one second beside live turns, and ten thousand schedules that are idle."""

import asyncio
import statistics
from datetime import UTC, datetime, timedelta

from benchmarks.harness import Parley, now, run, running, turn

PER_USER = 100
IDLE_SECONDS = 15


async def add_users(server, count):
    """Each user is a copy of the server's handle, with their own key."""
    users = []
    for _ in range(count):
        await server.prepare()
        users.append(Parley(server.http, server.folder))
        users[-1].port, users[-1].key = server.port, server.key
    return users


async def schedule_all(users, timing, chats_each):
    async def fill(user):
        chats = [await user.new_chat() for _ in range(chats_each)]
        for number in range(PER_USER):
            body = {"chat_id": chats[number % chats_each], "instruction": "tag=r words=20 pace=0", **timing}
            await user.call("POST", "/api/schedules", body)

    await asyncio.gather(*map(fill, users))


async def posted(users):
    pages = [await user.call("GET", "/api/chats?limit=200") for user in users]
    return [chat["message_count"] for page in pages for chat in page["items"]]


async def burst():
    async with running(Parley) as server:
        *users, live = await add_users(server, 11)
        due = datetime.now(UTC) + timedelta(seconds=12)
        await schedule_all(users, {"run_at": due.isoformat()}, chats_each=50)
        alone = [(await turn(live, await live.new_chat(), words=20))[1] for _ in range(50)]
        await asyncio.sleep((due - datetime.now(UTC)).total_seconds())
        started, meanwhile = now(), []
        while sum(await posted(users)) < 1000:
            assert now() - started < 120, "some reminders never arrived"
            meanwhile += [(await turn(live, await live.new_chat(), words=20))[1] for _ in range(5)]
        took = now() - started
        await asyncio.sleep(3)
        assert await posted(users) == [2] * 500, "a reminder was lost or doubled"
        for user in users:
            assert (await user.call("GET", "/api/usage"))["total"]["runs"] == PER_USER, "a run failed or was repeated"
    print(f"1,000 reminders due together, two to a chat: each posted once, all within {took:.1f} s")
    print(f"a live turn, ms: {statistics.median(alone) * 1000:.0f} alone; meanwhile ", end="")
    print(f"{statistics.median(meanwhile) * 1000:.0f}, and {max(meanwhile) * 1000:.0f} at worst")


async def idle():
    async def busy_share(server):
        before = server.cpu_seconds()
        await asyncio.sleep(IDLE_SECONDS)
        return (server.cpu_seconds() - before) / IDLE_SECONDS

    async with running(Parley) as server:
        empty = await busy_share(server)
        await schedule_all(await add_users(server, 100), {"interval_seconds": 86_400}, chats_each=1)
        print(f"idle, share of a core: {empty:.2%} with no schedules, {await busy_share(server):.2%} with 10,000")


async def main():
    await burst()
    await idle()


if __name__ == "__main__":
    run(main)
