"""Against times recorded for SPUDD and Symbolic Perseus, on one core of an AMD EPYC."""

from statistics import geometric_mean

from benchmarks.public import FACTORIES, mdp, models
from benchmarks.reporting import Report, Verdict, table
from benchmarks.running import median_run

PERSEUS_SECONDS_AND_VALUE = {
    "coffee3po.txt": (15.1, 9.259),
    "cppo3.txt": (4.8, 14.645),
    "cycle7.txt": (8.4, 55.90),
    "RockSample_7_8.SPUDD": (31.9, 13.22),
}


def against_spudd() -> Report:
    rows, ratios, peak = [], [], 0.0
    for name, (theirs, _, error) in FACTORIES.items():
        run = median_run(mdp(name), "--bellman-error", error, representation="diagram")
        ratios.append(theirs / run.seconds)
        peak = max(peak, run.megabytes)
        figures = f"{theirs:g} {run.seconds:.3f} {ratios[-1]:.0f}x {run.megabytes:.0f}"
        rows.append([name, *figures.split()])
    sentence = (
        f"The geometric mean is {geometric_mean(ratios):.0f}x and the least {min(ratios):.0f}x "
        "(target 15x on each, in under 300 MB)."
    )
    return [
        table(["Model", "SPUDD, s", "ddplan, s", "Ratio", "MB"], rows),
        Verdict(min(ratios) >= 15 and peak < 300, sentence),
    ]


def against_perseus() -> Report:
    rows, ratios = [], []
    for name, (theirs, value) in PERSEUS_SECONDS_AND_VALUE.items():

        def reaching(run, value=value):
            return run.first_time(lambda lower, _: lower >= value)

        path = models() / "perseus" / name
        run = median_run(path, "--time-limit", 4, key=reaching, representation="diagram")
        ratios.append(theirs / reaching(run))
        figures = f"{value:g} {theirs:g} {reaching(run):.2f} {ratios[-1]:.0f}x"
        rows.append([name, *figures.split(), "{lower:.2f}, {upper:.2f}".format(**run.result)])
    mean = geometric_mean(ratios) if all(ratios) else 0
    return [
        table(["Model", "Value", "Perseus, s", "ddplan, s", "Ratio", "Bounds at 4 s"], rows),
        Verdict(mean >= 20, f"The geometric mean is {mean:.0f}x (target 20x)."),
    ]
