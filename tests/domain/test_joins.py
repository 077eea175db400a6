"""The laws of join, for variance and for values."""

from itertools import product
from random import Random

import pytest

from ddplint.analysis.domain.assumptions import Assumed, Assumption
from ddplint.analysis.domain.guards import FALSE, TRUE, Guards, any_of
from ddplint.analysis.domain.joins import assuming, cause_of, choice, either, join, on_rank, options, widened
from ddplint.analysis.domain.topology import DATA, EVERY, RANKS
from ddplint.analysis.domain.values import Const, Container, Named, Unknown
from ddplint.analysis.domain.variance import UNIFORM, Cause, Variance
from ddplint.limits import MOST_OPTIONS

ASSUMPTIONS = (Assumption(Assumed.DATA, "batch"), Assumption(Assumed.UNEVEN))
CAUSES = [Cause(origin, axis, ASSUMPTIONS[:count]) for origin in "ab" for axis in (DATA, EVERY) for count in range(3)]
# Join is exact on these. It blurs two unknowns on purpose, which the last tests cover, so a draw has only one.
LEAVES = [Const(2), Const(None), Const("list"), Named("list"), Container("list")]
SETTING, BATCH = Unknown(1, "computed"), Unknown(2, "batch", Variance(CAUSES[0]))
seeded = pytest.mark.parametrize("seed", range(5))


def variances(seed):
    dice = Random(seed)
    made = [UNIFORM, *(Variance(*(dice.choice([None, dice.choice(CAUSES)]) for _ in UNIFORM)) for _ in range(20))]
    return [dice.choices(made, k=3) for _ in range(200)]


class Draw:
    def __init__(self, seed):
        self.dice, self.space = Random(seed), Guards()
        self.leaves = [*LEAVES, BATCH if seed % 2 else SETTING]
        self.tests = [self.space.atom("a"), self.space.atom("b"), self.space.atom("c", cause=CAUSES[0])]
        self.tests += [self.space.on_ranks(0), self.space.on_ranks(1, 3)]

    def guard(self):
        a, b = self.dice.choices(self.tests, k=2)
        return self.dice.choice([a, ~a, a & b, a | b, a & ~b])

    def value(self, depth=2):
        if not depth or self.dice.random() < 0.3:
            return self.dice.choice(self.leaves)
        return join(self.guard(), self.value(depth - 1), self.value(depth - 1))

    def cases(self):
        return [(self.guard(), self.guard(), self.value(), self.value(), self.value()) for _ in range(100)]


def meaning(value, within=TRUE):
    """Where it is each leaf. Unlike a choice, this has no order."""
    return {(type(leaf), leaf): guard & within for guard, leaf in options(value) if guard.meets(within)}


@seeded
def test_variance_is_a_semilattice(seed):
    for a, b, c in variances(seed):
        assert a.join(a) == a.join(UNIFORM) == UNIFORM.join(a) == a
        assert a.join(b) == b.join(a)
        assert a.join(b).join(c) == a.join(b.join(c))


@seeded
def test_each_facet_keeps_its_surest_cause(seed):
    for a, b, _ in variances(seed):
        for joined, *parts in zip(a.join(b), a, b, strict=True):
            causes = [cause for cause in parts if cause]
            assert joined in (causes or [None])
            assert all(len(joined.assumptions) <= len(cause.assumptions) for cause in causes)


@seeded
def test_a_join_is_each_arm_where_that_is_taken(seed):
    for guard, _, a, b, _ in Draw(seed).cases():
        joined = join(guard, a, b)
        assert (meaning(joined, guard), meaning(joined, ~guard)) == (meaning(a, guard), meaning(b, ~guard))


@seeded
def test_the_options_cover_every_path_once(seed):
    for guard, _, a, b, _ in Draw(seed).cases():
        guards = [one for one, _ in options(join(guard, a, b))]
        assert any_of(guards) is TRUE and FALSE not in guards
        assert not any(one.meets(other) for at, one in enumerate(guards) for other in guards[:at])


@seeded
def test_the_laws_of_a_conditional(seed):
    for p, q, a, b, c in Draw(seed).cases():
        assert join(p, a, a) == join(TRUE, a, b) == join(FALSE, b, a) == a
        assert meaning(join(p, a, b)) == meaning(join(~p, b, a))
        assert meaning(join(p, join(q, a, b), b)) == meaning(join(p & q, a, b))
        assert meaning(join(p, a, join(q, b, c))) == meaning(join(p | q, join(p, a, b), c))


@seeded
def test_picking_a_rank_commutes_with_join(seed):
    for (guard, _, a, b, _), rank in product(Draw(seed).cases(), RANKS):
        assert meaning(on_rank(join(guard, a, b), rank)) == meaning(
            join(guard.on_rank(rank), on_rank(a, rank), on_rank(b, rank))
        )


@seeded
def test_widening_neither_hides_nor_invents_a_difference(seed):
    for _, _, value, _, _ in Draw(seed).cases():
        assert bool(cause_of(widened(value))) == bool(cause_of(value))
        assert len(options(widened(value))) <= len(RANKS)


@seeded
def test_an_assumption_changes_nothing_where_it_holds(seed):
    draw = Draw(seed)
    holds = draw.space.assumed(ASSUMPTIONS[0])
    for guard, *_ in draw.cases():
        value = join(guard, Const(2), Const(3))
        assumed = assuming(draw.space, value, ASSUMPTIONS[0])
        assert meaning(assumed, holds) == meaning(value, holds)
        assert not cause_of(choice((one.granting("assumed", outcome=False), leaf) for one, leaf in options(assumed)))


def test_the_hash_of_an_axis_does_not_choose_the_cause():
    one, other = (Variance(Cause("a position", axis, is_position=True)) for axis in (1, 2))
    assert (one.join(other), other.join(one)) == (one, other)


def test_a_long_chain_of_joins_stays_small_and_uniform():
    value = either(Guards(), "key", map(Const, range(10 * MOST_OPTIONS)))
    assert len(options(value)) <= MOST_OPTIONS and not cause_of(value)


def test_constants_that_python_calls_equal_stay_apart_from_names():
    assert len(options(join(Guards().on_ranks(0), Const("list"), Named("list")))) == 2


def test_unknown_arms_of_a_setting_become_one_that_varies_as_either_does():
    joined = join(Guards().atom("a"), SETTING, BATCH)
    assert len(options(joined)) == 1 and cause_of(joined) == cause_of(BATCH)


def test_unknown_arms_of_a_rank_test_raise_no_difference():
    assert not cause_of(join(Guards().on_ranks(0), Unknown(1), Unknown(2)))


def test_a_reduction_that_only_a_setting_skips_still_agrees():
    space, agreed = Guards(), Unknown(3, "agreed")
    for setting in (space.atom("distributed"), ~space.atom("distributed")):
        assert join(setting, agreed, BATCH) == join(setting, BATCH, agreed) == agreed
    assert cause_of(join(space.on_ranks(0), agreed, BATCH))
