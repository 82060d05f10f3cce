"""The compatible endpoints beside LiteLLM, and each translated path beside the direct one."""

import statistics

from benchmarks.harness import Gateway, LiteLLM, load, run, running

CHAT, RESPONSES = "fake", "gpt-5.4-mini"
PATHS = {
    "Chat Completions, direct": ("/v1/chat/completions", CHAT),
    "Chat Completions to Responses": ("/v1/chat/completions", RESPONSES),
    "Responses, direct": ("/v1/responses", RESPONSES),
    "Responses to Chat Completions": ("/v1/responses", CHAT),
    "Ollama to Chat Completions": ("/api/chat", CHAT),
    "Ollama to Responses": ("/api/chat", RESPONSES),
}
ROUNDS = 2


async def measure(server):
    await load(server, 1, 0.5)
    busy = await load(server, 16, 2)
    return {
        "requests a second": busy["turns a second"],
        "CPU ms": busy["CPU ms"],
        "first token ms": (await load(server, 1, 1, words=3, pace=10))["first token ms"],
        "paced CPU ms": (await load(server, 16, 1, pace=20, words=100))["CPU ms"],
    }


async def main():
    async with running(LiteLLM) as server:
        rounds = {"LiteLLM": [await measure(server) for _ in range(ROUNDS)]}
    async with running(Gateway) as server:
        for _ in range(ROUNDS):
            for name, (server.path, server.model) in PATHS.items():
                rounds.setdefault(name, []).append(await measure(server))
    columns = list(rounds["LiteLLM"][0])
    print(f"{'':32}" + "".join(f"{column:>19}" for column in columns))
    for name, samples in rounds.items():
        print(f"{name:32}" + "".join(f"{statistics.median(s[column] for s in samples):19.2f}" for column in columns))


if __name__ == "__main__":
    run(main)
