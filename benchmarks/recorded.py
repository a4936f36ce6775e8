"""Against times recorded for SPUDD and Symbolic Perseus, on one core of an AMD EPYC."""

from statistics import geometric_mean

from benchmarks.running import MODELS, median_run, print_table, verdict

SPUDD_SECONDS = {"factory.dat": 1.8, "factory1.dat": 10.0, "factory3.dat": 18.5}
PERSEUS_SECONDS_AND_VALUE = {
    "coffee3po.txt": (15.1, 9.259),
    "cppo3.txt": (4.8, 14.645),
    "cycle7.txt": (8.4, 55.90),
    "RockSample_7_8.SPUDD": (31.9, 13.22),
}


def against_spudd() -> bool:
    rows, ratios, peak = [], [], 0.0
    for name, theirs in SPUDD_SECONDS.items():
        run = median_run(MODELS / "spudd" / name, "--bellman-error", 0.1)
        ratios.append(theirs / run.seconds)
        peak = max(peak, run.megabytes)
        figures = f"{theirs:g} {run.seconds:.3f} {ratios[-1]:.0f}x {run.megabytes:.0f}"
        rows.append([name, *figures.split()])
    print_table(["Model", "SPUDD, s", "ddplan, s", "Ratio", "MB"], rows)
    mean = geometric_mean(ratios)
    return verdict(mean >= 8 and peak < 300, f"{mean:.0f}x SPUDD (target 8x, in under 300 MB)")


def against_perseus() -> bool:
    rows, ratios = [], []
    for name, (theirs, value) in PERSEUS_SECONDS_AND_VALUE.items():

        def reaching(run, value=value):
            return run.first_time(lambda lower, _: lower >= value)

        run = median_run(MODELS / "perseus" / name, "--time-limit", 4, key=reaching)
        ratios.append(theirs / reaching(run))
        figures = f"{value:g} {theirs:g} {reaching(run):.2f} {ratios[-1]:.0f}x"
        rows.append([name, *figures.split(), "{lower:.2f}, {upper:.2f}".format(**run.result)])
    print_table(["Model", "Value", "Perseus, s", "ddplan, s", "Ratio", "Bounds at 4 s"], rows)
    mean = geometric_mean(ratios) if all(ratios) else 0
    return verdict(mean >= 5, f"{mean:.0f}x Symbolic Perseus (target 5x)")
