"""Guards against truth tables, from which the laws of Boolean algebra follow."""

from itertools import product
from random import Random

import pytest

from ddplint.analysis.domain import guards
from ddplint.analysis.domain.guards import FALSE, TRUE, Guards, all_of, any_of
from ddplint.analysis.domain.topology import RANKS
from ddplint.analysis.domain.variance import Cause
from ddplint.limits import LimitReached

ATOMS, DIVERGENT = 4, 3
WORLDS = frozenset(product(RANKS, product([False, True], repeat=ATOMS)))
seeded = pytest.mark.parametrize("seed", range(5))


def formulas(seed, count=120):
    """Guards, each with the worlds in which its formula holds. A world is a rank and an outcome for each atom."""
    dice, space = Random(seed), Guards()
    atoms = [space.atom(level, cause=Cause("data") if level == DIVERGENT else None) for level in range(ATOMS)]
    made = [(FALSE, frozenset()), (TRUE, WORLDS)]
    made += [(atom, frozenset(world for world in WORLDS if world[1][level])) for level, atom in enumerate(atoms)]
    for ranks in (dice.sample(RANKS, size) for size in (1, 2, 3)):
        made.append((space.on_ranks(*ranks), frozenset(world for world in WORLDS if world[0] in ranks)))
    while len(made) < count:
        (a, in_a), (b, in_b) = dice.sample(made[2:], 2)
        made.append(
            dice.choice(
                [(a & b, in_a & in_b), (a | b, in_a | in_b), (~a, WORLDS - in_a), (a & ~b | b & ~a, in_a ^ in_b)]
            )
        )
    return made


def table(guard):
    def holds(rank, outcomes):
        node = guard.on_rank(rank)
        while node is not TRUE and node is not FALSE:
            node = node.high if outcomes[node.level] else node.low
        return node is TRUE

    return {world for world in WORLDS if holds(*world)}


def fixing(worlds, level, outcome):
    return {(rank, rest) for rank, rest in WORLDS if (rank, (*rest[:level], outcome, *rest[level + 1 :])) in worlds}


@seeded
def test_a_guard_holds_where_its_formula_does(seed):
    for guard, worlds in formulas(seed):
        assert table(guard) == worlds
        assert guard.ranks == tuple(sorted({rank for rank, _ in worlds}))


@seeded
def test_equal_guards_are_one_object(seed):
    for (a, in_a), (b, in_b) in product(formulas(seed), repeat=2):
        assert (a is b) == (in_a == in_b)


@seeded
def test_the_laws_of_boolean_algebra(seed):
    dice, made = Random(seed), [guard for guard, _ in formulas(seed)]
    for a, b, c in (dice.choices(made, k=3) for _ in range(200)):
        assert a & b is b & a and a | b is b | a
        assert (a & b) & c is a & (b & c) is all_of([a, b, c])
        assert (a | b) | c is a | (b | c) is any_of([a, b, c])
        assert a & (b | c) is a & b | a & c and a | b & c is (a | b) & (a | c)
        assert a & (a | b) is a | a & b is ~~a is a
        assert a & ~a is FALSE and a | ~a is TRUE
        assert ~(a & b) is ~a | ~b
        assert a.meets(b) == bool(table(a) & table(b))


@seeded
def test_cofactors(seed):
    for guard, worlds in formulas(seed):
        for level, outcome in product(range(ATOMS), [False, True]):
            assert table(guard.given(level, outcome)) == fixing(worlds, level, outcome)
        assert guard.granting("divergent") is guard.given(DIVERGENT, True)


@seeded
def test_a_guard_depends_on_just_what_can_change_it(seed):
    for guard, worlds in formulas(seed):
        levels = {level for level in range(ATOMS) if fixing(worlds, level, True) != worlds}
        splits = any((0, rest) not in worlds or len({r for r, o in worlds if o == rest}) < 4 for _, rest in worlds)
        assert (guard.levels, guard.splits_ranks, guard.varies) == (levels, splits, splits or DIVERGENT in levels)


def test_a_value_equals_one_constant_at_most():
    space = Guards()
    for level in range(ATOMS):
        space.atom(level, subject="mode" if level else "stage")
    assert table(space.consistent(range(ATOMS))) == {world for world in WORLDS if sum(world[1][1:]) < 2}


def test_the_limit_stops_a_blow_up_and_can_be_renewed(monkeypatch):
    monkeypatch.setattr(guards, "MOST_GUARDS", 200)
    space = Guards()
    atoms = [space.atom(number) for number in range(24)]
    with pytest.raises(LimitReached):
        any_of(a & b for a, b in zip(atoms[:12], atoms[12:], strict=True))
    space.renew_limit()
    assert (atoms[0] & atoms[1] | atoms[0] & ~atoms[1]) is atoms[0]
