"""The step of a cache tree keeps its invariant, whatever kernel it stands in."""

from ascendlint.checks.data.cache_trees import are_trailing_ones
from ascendlint.events import terms as t
from ascendlint.events.nodes import Kind, variable
from ascendlint.solver.bits import proves_bitwise


def test_a_step_absorbs_the_live_levels_below_its_own_and_changes_no_other():
    """After n steps, level l is live if bit l of n is set, and holds 2^l steps in a row."""
    t.reset()
    step = variable("step", Kind.LOOP, 0, (1 << 62) - 1)
    level, other = (variable(name, Kind.LOOP, 0, 62) for name in ("level", "other"))
    after = t.add(step, 1)

    def bit(count, at):
        return t.bit_and(t.shr(count, at), 1)

    def first(count, at):
        return t.bit_and(count, t.neg(t.shl(2, at)))

    def is_live(count, at, start):
        return t.both(t.eq(bit(count, at), 1), t.eq(first(count, at), start))

    absorbed = t.both(
        is_live(step, other, t.sub(after, t.shl(2, other))), t.eq(bit(after, other), 0)
    )
    written = t.both(
        is_live(after, level, t.sub(after, t.shl(1, level))), t.eq(bit(step, level), 0)
    )
    kept = t.both(
        t.eq(bit(after, other), bit(step, other)), t.eq(first(after, other), first(step, other))
    )
    goal = t.all_of(
        (written, t.implies(t.lt(other, level), absorbed), t.implies(t.gt(other, level), kept))
    )
    assert proves_bitwise(goal, [are_trailing_ones(step, level)])
    assert not proves_bitwise(goal, [])
