import sys

from benchmarks import loading, recorded, running_policies, unlisted
from benchmarks.running import MODELS

benchmarks = [unlisted.relay_mdp, unlisted.relay_pomdp, running_policies.agent_step]
if MODELS.is_dir():
    benchmarks += [recorded.against_spudd, recorded.against_perseus]
    benchmarks += [loading.loading, running_policies.against_pomdpeval]
else:
    print("../shared/models is absent, so the benchmarks on public models are skipped.\n")
met = [benchmark() for benchmark in benchmarks]
sys.exit(0 if all(met) else 1)
