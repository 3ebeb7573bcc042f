"""An error within one call does not keep a launch from being replayed for races."""

from halving_edits import rules

from ascendlint.checks import sync

WIDENING = "Cast(tile, tile.ReinterpretCast<half>(), RoundMode::CAST_NONE, 256);"
FENCE = "SetFlag<HardEvent::V_MTE3>(EVENT_ID0);\n        WaitFlag<HardEvent::V_MTE3>(EVENT_ID0);"


def test_a_race_beside_overlapping_operands(check, monkeypatch):
    def give_up(kernel, settings, outcome):
        outcome.give_up("race", kernel.position, "only a launch can show it")

    monkeypatch.setattr(sync, "check", give_up)
    in_loop = ("Muls(tile, tile, 0.5f, count);", WIDENING)
    assert {"mem/overlap", "race/read-after-write"} <= set(rules(check(in_loop, (FENCE, ""))))
