"""Slot-filling dialogue as a built-in problem. The work is in `dialogue.slot_filling`."""

from ddplan.add.variable import suggestion
from ddplan.model import Model, ModelError


def slot_filling(
    user: str = "levin",
    planner: str = "pomdp",
    corpus: str | None = None,
    settings: str | None = None,
    error_rate: float | None = None,
    fitted: str | None = None,
) -> Model:
    """POMDP or MDP: fill slots by voice. Without corpus=PATH, it is fitted to synthetic calls.

    `fitted` names a model that a study saved, which takes the place of all but the `planner`.
    """
    from ddplan.domains.dialogue import slot_filling as dialogue  # Not needed at every start.

    if fitted:
        if corpus or settings or error_rate is not None:
            raise ModelError("a `fitted` model takes no corpus, settings or error rate")
        return dialogue.model_for(dialogue.load_fitted(fitted), planner)
    if user not in dialogue.USER_MODELS:
        raise ModelError(f"there is no user model {user!r}{suggestion(user, dialogue.USER_MODELS)}")
    events = dialogue.Events(dialogue.load_corpus(corpus, settings, error_rate=error_rate))
    return dialogue.model_for(dialogue.fit(events, dialogue.USER_MODELS[user]), planner)
