"""A model's tables as arrays, handed to the dense oracle, so that no solver takes part."""

from tests.oracle import Dense, Problem


def dense_of(model, horizon=None):
    def factor(f, last=()):
        variables = [x for x in f.support if x not in last] + list(last)
        return [x.name for x in variables], f.to_numpy(variables)

    variables = [*model.states, *(x.next for x in model.states), *model.observations]
    nothing = factor(model.manager.constant(0))
    problem = Problem(
        sizes={x.name: x.size for x in variables},
        states=[x.name for x in model.states],
        observations=[o.name for o in model.observations],
        observed=[x.name for x in model.observed],
        start=[factor(f) for f in model.start.values()],
        tables=[[factor(f, [x]) for x, f in a.tables.items()] for a in model.actions],
        rewards=[[nothing, *(factor(r.values) for r in a.rewards)] for a in model.actions],
        discount=model.discount,
        horizon=horizon,
    )
    return Dense(problem)


def value_of(model, horizon):
    dense = dense_of(model, horizon)
    if model.is_pomdp:
        return model.sign * dense.pomdp_interval()[0]
    return model.sign * dense.start @ dense.mdp_values
