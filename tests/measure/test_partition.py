"""Whatever the suite and its costs, the shards partition it and keep each family whole."""

import random

import pytest

from harness import cli, result, saved


def random_suite(dice):
    """Each benchmark's name with its number of variants. Those of one benchmark are a family."""
    names = dice.sample(range(1000), dice.randint(1, 30))
    return {f"b{name}": dice.choice([1, 1, 2, 3, 7]) for name in names}


def listed(path, suite, *options):
    lines = (
        f"  {name}: {{stmt: pass, variants: [{', '.join('abcdefg'[:size])}]}}\n"
        for name, size in suite
    )
    path.write_text("benchmarks:\n" + "".join(lines))
    return [case["id"] for case in cli("list", path, *options, "--format", "json").json()["cases"]]


def random_costs(dice, path, ids):
    """With ties, cases that are new or gone, and cases with a count but no seconds."""
    known = ["gone", *dice.sample(ids, dice.randint(1, len(ids)))]
    seconds = [None, 0.5, 0.5, dice.random(), 1000.0]
    return saved(
        path, *(result(id, dice.randrange(10**9), seconds=dice.choice(seconds)) for id in known)
    )


@pytest.mark.parametrize("with_costs", [False, True])
@pytest.mark.parametrize("seed", range(15))
def test_shards_partition_a_suite(tmp_path, seed, with_costs):
    dice, file = random.Random(seed), tmp_path / "suite.yaml"
    suite, count = list(random_suite(dice).items()), dice.choice([1, 2, 3, 5, 8])
    ids = listed(file, suite)
    costs = ["--costs", random_costs(dice, tmp_path / "costs.json", ids)] if with_costs else []
    parts = []
    for index in range(1, count + 1):
        dice.shuffle(suite)  # machines may list the same files in different orders
        parts.append(listed(file, suite, "--shard", f"{index}/{count}", *costs))
    assert sorted(id for part in parts for id in part) == sorted(ids)
    families = [family for part in parts for family in {id.partition("[")[0] for id in part}]
    assert sorted(families) == sorted(name for name, _ in suite)
