from tests.model.machine import start_runner


async def test_product_agrees_with_the_model_and_reaches_every_coverage_target(tmp_path):
    async with start_runner(tmp_path) as runner:
        await runner.run_examples(random_seed=1, example_count=9)
        # Some coverage targets are reached only if a step wins a race against delivery.
        for random_seed in range(2, 12):
            if runner.coverage.get_unreached_targets():
                await runner.run_examples(random_seed, example_count=4)
    assert runner.steps >= 900
    assert runner.coverage.get_unreached_targets() == []
