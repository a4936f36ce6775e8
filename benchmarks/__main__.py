import sys

from benchmarks import recorded, unlisted
from benchmarks.running import MODELS

benchmarks = [unlisted.relay_mdp, unlisted.relay_pomdp]
if MODELS.is_dir():
    benchmarks = [recorded.against_spudd, recorded.against_perseus, *benchmarks]
else:
    print("../shared/models is absent, so the comparisons with other solvers are skipped.\n")
met = [benchmark() for benchmark in benchmarks]
sys.exit(0 if all(met) else 1)
