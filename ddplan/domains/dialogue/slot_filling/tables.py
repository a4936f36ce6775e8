"""A study's results as tables of text, for the terminal and the report alike."""

from collections.abc import Callable, Sequence
from typing import NamedTuple

from ddplan.domains.dialogue.slot_filling.evaluators import METRICS
from ddplan.domains.dialogue.slot_filling.studies import RARE, Judged, Study


class Table(NamedTuple):
    title: str
    header: list[str]
    rows: list[list[str]]


def overview(study: Study) -> str:
    corpus, sizes = study.corpus, study.sizes
    return (
        f"{corpus.name}: {len(corpus.calls):,} dialogues of {sum(map(len, corpus.calls)):,} turns, "
        f"{len(corpus.action_counts)} system actions, and the slots "
        f"{', '.join(corpus.settings.slots)}. Each mean is of {sizes['dialogues']:,} simulated "
        f"dialogues, with {sizes['samples']} models drawn from each posterior "
        f"and seed {sizes['seed']}."
    )


def user_models(study: Study) -> Table:
    rows = []
    for name, fit in study.user_models.items():
        distance = fit["lifelikeness"] and "{distance:.3f} ± {stderr:.3f}".format(
            **fit["lifelikeness"]
        )
        likelihood = f"{fit['held_out_log_likelihood']:.3f}"
        rows.append([name, likelihood, f"{fit['left_out']:,}", distance or "not measured"])
    header = ["User model", "Held-out log-likelihood a turn", "Responses left out", "Distance"]
    return Table("User models (a distance of 0.5 from the real calls is lifelike)", header, rows)


def cross_model(study: Study) -> Table:
    def cells(own: Judged) -> list[str]:
        each = own.cross_model.values()
        bounds = f"{own.planned.lower:.1f} to {own.planned.upper:.1f}"
        surprises = f"{sum(r.surprises for r in each):,}"
        return [*(f"{r.mean:.1f} ± {r.ci95:.1f}" for r in each), bounds, surprises]

    header = [*study.user_models, "Solved", "Surprises"]
    return _by_strategy(study, "Cross-model: mean return by simulator, 95% interval", header, cells)


def corpus(study: Study) -> Table:
    def cells(own: Judged) -> list[str]:
        return [
            "" if figure is None else f"{figure:.{digits}f}"
            for metric in METRICS
            for figure, digits in zip(own.corpus[metric], (3, 3, 1), strict=True)
        ]

    header = [name for metric in METRICS for name in (metric.upper(), "r", "area")]
    title = (
        "Corpus: mean similarity, its correlation r with the return, and the area under the line"
    )
    return _by_strategy(study, title, header, cells)


def bias_variance(study: Study) -> list[Table]:
    titles = {
        "Bias-variance: mean return over sampled models, 95% interval": "{mean:.1f} ± {ci95:.1f}",
        "Bias-variance: bias, and variance between models": "{bias:.1f}, {variance:.1f}",
    }

    def cells(form: str) -> Callable[[Judged], list[str]]:
        return lambda own: [form.format(**r._asdict()) for r in own.bias_variance.values()]

    return [_by_strategy(study, t, list(study.user_models), cells(f)) for t, f in titles.items()]


def actions(study: Study) -> Table:
    rows = [
        [action, f"{count:,}", *(_use(own, action) for own in study.strategies)]
        for action, count in study.corpus.action_counts.items()
    ]
    header = ["Action", "In corpus", *(own.name for own in study.strategies)]
    return Table(
        "Actions: uses a dialogue with its own user model; ! marks a rare one", header, rows
    )


def warnings(study: Study) -> list[str]:
    lines = []
    if any(fit["lifelikeness"] is None for fit in study.user_models.values()):
        lines.append("The distance from real calls needs 20 of them, and the extra `dialogue`.")
    for own in study.strategies:
        if rare := own.relies_on_rare:
            most = max(rare, key=own.watched.uses.__getitem__)
            others = f", and on {len(rare) - 1} more seen under {RARE} times" * (len(rare) > 1)
            seen = study.corpus.action_counts[most]
            lines.append(f"{own.name} relies on {most}, which the corpus has {seen} of{others}.")
    return lines


def _use(own: Judged, action: str) -> str:
    uses = own.watched.uses[action]
    return f"{uses:.2f}{'!' * (action in own.relies_on_rare)}" if uses else ""


def _by_strategy(
    study: Study, title: str, header: Sequence[str], cells: Callable[[Judged], list[str]]
) -> Table:
    return Table(
        title, ["Strategy", *header], [[own.name, *cells(own)] for own in study.strategies]
    )
