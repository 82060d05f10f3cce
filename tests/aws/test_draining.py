import asyncio

from parley.core.tasks import Tasks


def test_work_that_other_work_began_is_not_left_for_lambda_to_freeze():
    tasks, done = Tasks(), []

    async def work(depth):
        await asyncio.sleep(0.01)
        done.append(depth)
        if depth < 3:
            tasks.spawn(work(depth + 1))

    async def invocation():
        tasks.spawn(work(1))
        await tasks.drain(30)
        return list(done)

    assert asyncio.run(invocation()) == [1, 2, 3]
