"""Raw counts of the fork engine against `--engine torch`, which takes minutes a case.

python benchmarks/engine_agreement.py
"""

import statistics

import icount

CASES = ["add[n=4]", "clone[n=64]", "softmax", "to_dtype[dtype=float64]", "topk"]


def main() -> None:
    cases = [case for case in icount.load_cases("core") if case.id in CASES]
    ours = icount.run(cases, options=icount.Options(measure="counts", fresh=True))
    theirs = icount.run(cases, options=icount.Options(measure="counts", engine="torch", jobs=2))
    differences = []
    for fork, reference in zip(ours.cases, theirs.cases, strict=True):
        if not (fork.instructions and fork.instructions.raw_per_call and reference.instructions):
            raise SystemExit(f"{fork.id}: {fork.reason or reference.reason}")
        raw, wanted = fork.instructions.raw_per_call, reference.instructions.per_call
        differences.append(raw / wanted - 1)
        print(f"{fork.id:26} {raw:10,.0f} {wanted:10,.0f} {differences[-1]:+7.2%}")
    print(f"median difference {statistics.median(map(abs, differences)):.2%} (target 3%)")


if __name__ == "__main__":
    main()
