"""`python -m benchmarks [NAME...]` runs sections of docs/benchmarks.md, and rewrites them."""

import argparse
import sys
import time

from benchmarks import (
    dialogues,
    differences,
    large,
    large_pomdps,
    loading,
    mdps,
    operations,
    pomdps,
    recorded,
    running_policies,
    starting,
    unlisted,
)
from benchmarks.reporting import BenchmarkError, SkippedError, Verdict, markdown, rewrite

SECTIONS = {
    "pomdps": pomdps.against_peers,
    "pomdp-representations": pomdps.representations,
    "threads": pomdps.two_threads,
    "large-pomdps": large_pomdps.beyond_the_peers,
    "every-pomdp": large_pomdps.every_pomdp,
    "peers": mdps.against_peers,
    "representations": mdps.representations,
    "spudd": recorded.against_spudd,
    "large": large.converging,
    "limits": large.at_limits,
    "perseus": recorded.against_perseus,
    "relay": unlisted.relay,
    "loading": loading.loading,
    "operations": operations.every_operation,
    "starting": starting.starting,
    "agent": running_policies.agent_step,
    "simulator": running_policies.against_pomdpeval,
    "synthetic": dialogues.synthetic,
    "dstc2": dialogues.dstc2,
    "slots": dialogues.on_diagrams,
    "differences": differences.differences,
}


def passes(name: str) -> bool:
    """A section that is skipped or fails keeps the figures that it had."""
    print(f"## {name}\n", flush=True)
    began = time.perf_counter()
    try:
        report = SECTIONS[name]()
        print(f"{markdown(report)}\n\n({time.perf_counter() - began:.0f} s)\n", flush=True)
        rewrite(name, report)
    except SkippedError as reason:
        print(f"Skipped: {reason}.\n")
        return True
    except BenchmarkError as error:
        print(f"Failed: {error}.\n")
        return False
    return all(part.is_met for part in report if isinstance(part, Verdict))


parser = argparse.ArgumentParser(prog="python -m benchmarks", description=__doc__)
parser.add_argument("names", nargs="*", metavar="NAME", help=f"{', '.join(SECTIONS)}; default all")
names = parser.parse_args().names or SECTIONS
if unknown := [name for name in names if name not in SECTIONS]:
    parser.error(f"there is no section {unknown[0]!r}; expected one of {', '.join(SECTIONS)}")
if failed := [name for name in names if not passes(name)]:
    sys.exit(f"Missed or failed: {', '.join(failed)}")
