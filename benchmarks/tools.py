"""A tool round beside LangGraph's, a large catalog beside a small one, and eight reads beside one."""

import statistics

from benchmarks.harness import UPSTREAM, LangGraph, Parley, load, run, running, turn


async def one_tool_round():
    cpu = {}
    for kind in (Parley, LangGraph):
        async with running(kind) as server:
            await load(server, 1, 1, script="call=get_current_datetime")
            for words in (200, 20):
                cpu[kind, words] = (await load(server, 16, 4, words=words, script="call=get_current_datetime"))[
                    "CPU ms"
                ]
    for words in (200, 20):
        ours, theirs = cpu[Parley, words], cpu[LangGraph, words]
        print(f"a tool round and {words} words, CPU ms: {ours:.1f}, LangGraph {theirs:.1f} ({ours / theirs:.2f}x)")


async def with_mcp_tools():
    async with running(Parley) as server:
        keys = {}
        for count in (1000, 5):
            await server.prepare()
            await server.call("POST", "/api/mcp-servers", {"name": "lab", "url": f"{UPSTREAM}/mcp/{count}"})
            grants = {f"lab__read{n}": "allow" for n in range(count)}
            await server.call("PATCH", "/api/agents/default", {"grants": grants})
            keys[count] = server.key
        firsts = {count: [] for count in keys}
        for _ in range(200):
            for count, server.key in keys.items():
                firsts[count].append((await turn(server, await server.new_chat(), words=2, pace=5))[0])
        many, few = (statistics.median(times) * 1000 for times in firsts.values())
        print(
            f"first token ms: {few:.2f} with 5 tools, {many:.2f} with 1,000, each granted by name ({many / few:.2f}x)"
        )
        for calls in (1, 8):
            script = f"call=lab__read0 calls={calls}"
            times = [(await turn(server, await server.new_chat(), words=1, script=script))[1] for _ in range(11)]
            print(f"a whole turn with {calls} of 200 ms reads, ms: {statistics.median(times) * 1000:.0f}")


async def main():
    await one_tool_round()
    await with_mcp_tools()


if __name__ == "__main__":
    run(main)
