"""Decides which workers may take part: those whose build and machine match the others'."""

from collections.abc import Mapping, Sequence

from icount.cluster.station import Survey
from icount.measure import code
from icount.results import fingerprint
from icount.results.environment import Environment
from icount.results.fingerprint import Difference
from icount.results.run import Run
from icount.suite import Case, Snippet


def probes(cases: Sequence[Case]) -> list[Case]:
    """An empty case for each set of things that a host must have."""
    needs = {(case.path, case.imports, case.requires): case for case in cases}
    return [
        Case(case.id, case.file, Snippet("pass", 1), "", imports=imports, path=path, requires=wants)
        for (path, imports, wants), case in needs.items()
    ]


class Standard:
    """What every result is held to. It grows as cases load more code."""

    def __init__(self, environments: Sequence[Environment], survey: Survey | None = None) -> None:
        self.environments = list(environments)
        self._survey = survey

    @classmethod
    def best_of(cls, surveys: Mapping[str, Survey]) -> "Standard":
        """Of the workers that can run the most, the largest group; else the one most like us."""

        def merit(survey: Survey) -> tuple[int, int, int]:
            standard = of(survey)
            return (
                -len(survey.lacks),
                sum(not standard.objections(other) for other in surveys.values()),
                -sum(len(code.changed(e.loaded.code)) for e in standard.environments if e.loaded),
            )

        def of(survey: Survey) -> Standard:
            return cls([run.environment for run in survey.runs], survey)

        return of(max((surveys[address] for address in sorted(surveys)), key=merit))

    def objections(self, survey: Survey) -> list[Difference]:
        found = self.differences(survey.runs)
        if self._survey:
            ours, theirs = self._survey.lacks, survey.lacks
            found += [Difference(f"only there, {theirs[k]}", True) for k in theirs.keys() - ours]
            found += [Difference(f"elsewhere, {ours[k]}", True) for k in ours.keys() - theirs]
        return found

    def differences(self, runs: Sequence[Run]) -> list[Difference]:
        pairs = zip(self.environments, runs, strict=True)
        found = (d for ours, run in pairs for d in fingerprint.differences(ours, run.environment))
        return list(dict.fromkeys(found))

    def take_in(self, runs: Sequence[Run]) -> None:
        pairs = zip(self.environments, runs, strict=True)
        self.environments = [fingerprint.joined(ours, run.environment) for ours, run in pairs]
