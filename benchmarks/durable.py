"""Durable turns beside LangGraph and Agno, and in a long chat beside a short one."""

import statistics

from benchmarks.harness import Agno, LangGraph, Parley, load, run, running, turn


async def measure(kind):
    async with running(kind):  # Untimed: it compiles bytecode and warms the disk's cache.
        pass
    async with running(kind) as server:
        await load(server, 1, 1)
        return {
            "turns a second": (await load(server, 16, 5))["turns a second"],
            "first token ms": (await load(server, 1, 3, words=3, pace=10))["first token ms"],
            "paced CPU ms": (await load(server, 16, 1, pace=20))["CPU ms"],
            "memory MB": server.process.memory_info().rss / 2**20,
            "start s": server.start_seconds,
        }


async def beside_peers():
    ours, *peers = [await measure(kind) for kind in (Parley, LangGraph, Agno)]
    print(f"{'':16}{'Parley':>10}{'LangGraph':>10}{'Agno':>10}  against the better")
    for name, value in ours.items():
        gain = min(value / peer[name] if name == "turns a second" else peer[name] / value for peer in peers)
        print(f"{name:16}{''.join(f'{each[name]:10.2f}' for each in (ours, *peers))}  {gain:.1f}x")


async def as_a_chat_grows():
    async with running(Parley) as server:
        chats = {size: await server.new_chat() for size in (100, 4000)}
        for size, chat in chats.items():
            for _ in range(size // 2):
                await turn(server, chat, words=20)
        rounds = [[(await turn(server, chat, words=20))[1] for chat in chats.values()] for _ in range(60)]
    short, long = (statistics.median(times) * 1000 for times in zip(*rounds, strict=True))
    print(f"turn ms: {short:.2f} at 100 messages, {long:.2f} at 4,000 ({long / short:.2f}x)")


async def main():
    await beside_peers()
    await as_a_chat_grows()


if __name__ == "__main__":
    run(main)
