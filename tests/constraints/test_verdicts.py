import json

import pytest

from ascendlint.errors import InputError

TILES = """
    for (uint32_t done = 0; done < t.n; done += 1024) {
        uint32_t count = t.n - done < 1024 ? t.n - done : 1024;
        %s
    }
"""
GAP = """
    DataCopyParams copy{4, 32, static_cast<uint16_t>(t.pitch * 4), 0};
    DataCopyPad(ub, gm, copy, DataCopyPadParams{});
"""


def alarms(report):
    return [(f.severity.value, f.rule) for f in report.findings]


def obligations(report, rule):
    return [x.condition for x in report.units[0].obligations if x.rule == rule]


def test_a_tiled_loop_is_proved_for_every_length(lint):
    report = lint(TILES % "Duplicate(ub, 0.0f, count);")
    assert not report.findings and not report.units[0].undecided
    assert obligations(report, "mem/bounds") == []
    assert report.units[0].checks["mem"].proved > 0


def test_nested_loops_that_may_repeat_on_another_arm_leave_the_size_to_the_host(lint):
    fill = "Duplicate(ub[i * t.pitch], 0.0f, t.pitch);"
    report = lint(TILES % f"for (uint32_t i = 0; i < count; ++i) if (t.pitch >= 8) {fill}")
    assert not report.findings and obligations(report, "mem/bounds")


def test_an_unstated_length_is_left_to_the_host(lint):
    report = lint("Duplicate(ub, 0.0f, t.n);")
    assert not report.findings
    assert obligations(report, "mem/bounds") == ["n <= 1024"]


def test_an_obligation_speaks_of_inputs_not_of_indices(lint):
    report = lint("for (uint32_t r = 0; r < t.rows; ++r) Duplicate(ub[r * 64], 0.0f, 64);")
    assert obligations(report, "mem/bounds") == ["rows <= 16"]


def test_a_length_that_only_the_last_tile_changes(lint):
    report = lint("""
        uint32_t count = t.tile;
        for (uint32_t i = 0; i < t.tiles; ++i) {
            if (i == t.tiles - 1) count = t.tail;
            Duplicate(ub, 0.0f, count);
        }
    """)
    [condition] = obligations(report, "mem/bounds")
    assert set(condition.split("; ")) == {"tile <= 1024", "tail <= 1024"}


def test_strict_gives_the_obligation_a_witness(lint):
    [finding] = lint("Duplicate(ub, 0.0f, t.n);", strict=True, select=("mem/bounds",)).findings[-1:]
    assert (finding.rule, finding.witness) == ("mem/bounds", {"n": 1025})


def test_every_stated_value_counts(lint):
    [finding] = lint("// ascendlint: assume t.n <= 5000\nDuplicate(ub, 0.0f, t.n);").findings
    assert (finding.severity.value, finding.witness) == ("error", {"n": 1025})
    assert "4100" in finding.message and "`buffer`" in finding.related[0].message


def test_an_assertion_rules_values_out_without_making_others_real(lint):
    report = lint("assert(t.n <= 5000);\nDuplicate(ub, 0.0f, t.n);")
    assert not report.findings and obligations(report, "mem/bounds") == ["n <= 1024"]


def test_an_assumption_in_a_loop_also_covers_earlier_code(lint):
    report = lint("""
        Duplicate(ub, 0.0f, t.n);
        for (int i = 0; i < 100; ++i) {
            // ascendlint: assume t.n <= 1024
            Duplicate(ub, 1.0f, t.n);
        }
    """)
    assert not report.findings and not obligations(report, "mem/bounds")


@pytest.mark.parametrize(
    "body, size, cost",
    [
        (TILES % "Duplicate(ub, 0.0f, count);", "1024", "never runs twice"),
        ("if (t.mode == 3) Duplicate(ub, 0.0f, 2048);", "4096", "every input that reaches"),
        ("Duplicate(ub[GetBlockIdx() * 1024], 0.0f, 1024);", "4096", "single core"),
    ],
)
def test_it_is_an_error_if_avoiding_it_makes_code_pointless(lint, body, size, cost):
    [finding] = lint(body, size).findings
    assert (finding.severity.value, finding.rule) == ("error", "mem/bounds")
    assert cost in finding.notes[0]


def test_a_clamp_that_dies_is_no_error(lint):
    assert not lint("Duplicate(ub, 0.0f, t.n > 4096 ? 4096 : t.n);").findings


def test_obligations_that_exclude_each_other_are_an_error(lint):
    report = lint("Duplicate(ub, 0.0f, 60000);", size="t.tile * 4")
    assert [severity for severity, _ in alarms(report)] == ["error"]


def test_an_unaligned_length_warns_only_if_it_is_padded_elsewhere(lint):
    store = "DataCopy(gm, ub, t.n);"
    load = "DataCopyPad(ub, gm, DataCopyExtParams{1, t.n * 4, 0, 0, 0}, plain);"
    assert not lint(store).findings
    assert alarms(lint(load + store)) == [("warning", "copy/partial-block")]
    assert not lint(f"if (t.mode == 1) {{ {load} }} else {{ {store} }}").findings


def test_rows_that_are_padded_but_indexed_by_their_valid_length(lint):
    report = lint("""
        DataCopyExtParams copy{static_cast<uint16_t>(t.rows), t.cols * 4, 0, 0, 0};
        DataCopyPad(ub, gm, copy, plain);
        for (uint32_t r = 0; r < t.rows; ++r) Abs(ub[r * t.cols], ub[r * t.cols], t.cols);
    """)
    assert alarms(report) == [("warning", "mem/alignment")]


def test_a_narrow_field_is_left_to_the_host_until_its_input_is_stated(lint):
    report = lint(GAP)
    assert not report.findings and obligations(report, "copy/narrowing") == ["pitch <= 16383"]
    [finding] = lint("// ascendlint: assume t.pitch <= 20000" + GAP).findings
    assert (finding.severity.value, finding.witness) == ("error", {"pitch": 16384})


def test_a_narrow_field_of_a_copy_that_moves_nothing_is_no_alarm(lint):
    report = lint("""
        DataCopyPadExtParams<float> pad{true, 0, static_cast<uint8_t>(t.tile - t.n), 0};
        DataCopyPad(ub, gm, DataCopyExtParams{1, t.n * 4, 0, 0, 0}, pad);
    """)
    assert not report.findings


def test_a_wrap_at_32_bits_on_unstated_inputs_stays_an_obligation(lint):
    body = "DataCopy(ub, gm[t.rows * t.pitch], 8);"
    report = lint(body)
    assert not report.findings
    assert obligations(report, "mem/offset-overflow") == ["rows * pitch <= 4294967295"]
    stated = lint("// ascendlint: assume t.rows <= 70000 && t.pitch <= 70000\n" + body)
    assert alarms(stated) == [("error", "mem/offset-overflow")]


def test_a_wrap_that_a_later_sum_undoes_is_harmless(lint):
    report = lint("""
        // ascendlint: assume t.n <= 8 && t.cols <= 8
        Duplicate(ub, 0.0f, t.n - t.cols + 8);
    """)
    assert not report.findings and not report.units[0].obligations


def test_a_witness_that_needs_computed_data_is_only_a_warning(lint):
    body = "Duplicate(ub, 1.0f, 8); if (ub.ReinterpretCast<int>().GetValue(0) == 7) %s"
    assert alarms(lint(body % "Duplicate(ub, 0.0f, 2048);")) == [("warning", "mem/bounds")]


@pytest.mark.parametrize(
    "body", ["Duplicate(ub, 0.0f, Mystery());", "if (Mystery()) Duplicate(ub, 0.0f, 2048);"]
)
def test_what_was_not_understood_gives_neither_alarm_nor_proof(lint, body):
    report = lint(body)
    assert not report.findings
    assert "mem/bounds" in [x.rule for x in report.units[0].undecided]


def test_an_iteration_that_a_break_prevents_is_no_witness(lint):
    loop = (
        "for (int i = 0; i < 500; ++i) { Duplicate(ub[i * 256], 0.0f, 256); if (i == %d) break; }"
    )
    assert not lint(loop % 3).findings
    assert alarms(lint(loop % 4)) == [("error", "mem/bounds")]


@pytest.mark.parametrize(
    "call, is_fault",
    [
        ("Abs(ub, ub, 512)", False),
        ("Abs(ub, ub[8], 512)", False),
        ("Abs(ub[8], ub, 64)", False),
        ("Abs(ub[8], ub, 512)", True),
        ("Gather(ub, ub[512], ub.ReinterpretCast<uint32_t>(), 0, 64)", False),
        ("Gather(ub[8], ub[512], ub.ReinterpretCast<uint32_t>(), 0, 64)", True),
        ("Cast(ub.ReinterpretCast<half>(), ub, RoundMode::CAST_NONE, 512)", False),
        ("Cast(ub, ub.ReinterpretCast<half>(), RoundMode::CAST_NONE, 512)", True),
        ("Cast(ub, ub.ReinterpretCast<half>()[512], RoundMode::CAST_NONE, 512)", False),
    ],
)
def test_overlap_is_a_fault_only_if_a_repeat_reads_earlier_output(lint, call, is_fault):
    assert alarms(lint(call + ";")) == [("error", "mem/overlap")] * is_fault


def test_a_mode_that_one_path_leaves_on(lint):
    body = "SetAtomicAdd<float>(); DataCopy(gm, ub, 8); %s SetAtomicNone();"
    assert not lint(body % "").findings
    strict = lint(body % "if (t.mode == 1) return;", strict=True)
    assert ("warning", "api/atomic-left-on") in alarms(strict)


def test_contradictory_assumptions_prove_nothing(lint):
    report = lint("""
        // ascendlint: assume t.n > 9
        // ascendlint: assume t.rows > 1
        // ascendlint: assume t.n < 5
        Duplicate(ub, 0.0f, 2048);
    """)
    [finding] = report.findings
    assert finding.rule == "api/contradictory-assumptions"
    assert [finding.position.line - x.position.line for x in finding.related] == [2]
    assert not any(tally.proved for tally in report.units[0].checks.values())


def test_a_tiling_file_states_values(lint, tmp_path):
    def cases(*values):
        path = tmp_path / "tiling.json"
        path.write_text(json.dumps({"version": 1, "cases": [{"fields": {"n": n}} for n in values]}))
        return str(path)

    body = "Duplicate(ub, 0.0f, t.n);"
    assert not lint(body, tiling=cases(8, 1024)).findings
    assert [f.witness for f in lint(body, tiling=cases(8, 2000)).findings] == [{"n": 2000}]
    with pytest.raises(InputError, match="contradict"):
        lint("// ascendlint: assume t.n < 8\n" + body, tiling=cases(100))


@pytest.mark.parametrize("step", ["t.tile", "ub.ReinterpretCast<uint32_t>().GetValue(0)"])
def test_what_earlier_iterations_add_is_an_input_too(lint, step):
    report = lint(f"""
        uint32_t at = 0;
        for (uint32_t i = 0; i < 100; ++i) {{
            ub.SetValue(at, 0.0f);
            at = at / 2 + {step};
        }}
    """)
    assert not report.findings


def test_a_tile_sized_in_elements_fits_only_when_it_is_tiny(lint):
    body = """
        for (uint32_t done = 0; done < t.n; done += t.tile) {
            Duplicate(ub, 0.0f, min(t.tile, t.n - done));
        }
    """
    assert alarms(lint(body, size="t.tile")) == [("warning", "mem/bounds")]
    clean = lint(body, size="t.tile * 4")
    assert not clean.findings and not obligations(clean, "mem/bounds")


def test_rows_of_a_tile_stay_inside_it(lint):
    body = """
        for (uint32_t r = 0; r < t.n; r += t.rows)
            for (uint32_t i = 0; i < min(t.rows, t.n - r); ++i)
                Duplicate(ub[i * ((t.cols + 7) / 8 * 8)], 0.0f, t.cols);
    """
    clean = lint(body, size="t.rows * ((t.cols + 7) / 8 * 8) * 4")
    assert not clean.findings and not obligations(clean, "mem/bounds")
    assert alarms(lint(body, size="t.rows * ((t.cols + 7) / 8 * 8)")) == [("error", "mem/bounds")]


def test_a_run_of_allocations_is_one_check(lint):
    body = "TBuf<> a, b; pipe.InitBuffer(a, %s); pipe.InitBuffer(b, 64); Duplicate(ub, 0.0f, 8);"
    assert len(obligations(lint(body % "t.n", size="t.tile + 32"), "mem/capacity")) == 1
    assert alarms(lint(body % "200000")) == [("error", "mem/capacity")]


def test_a_padded_copy_for_the_last_tile_excuses_the_plain_one(lint):
    report = lint("""
        for (uint32_t i = 0; i < t.tiles; ++i) {
            bool last = i + 1 == t.tiles;
            uint32_t count = last ? t.tail : t.tile;
            if (last) DataCopyPad(ub, gm, DataCopyExtParams{1, count * 4, 0, 0, 0}, plain);
            else DataCopy(ub, gm, count);
        }
    """)
    assert not report.findings


@pytest.mark.parametrize("address, severity", [(8192 + 256, "error"), (16384, "warning")])
def test_passing_a_static_tensor_is_an_error_if_it_reaches_the_next(lint, address, severity):
    report = lint(f"""
        LocalTensor<float> a(TPosition::VECCALC, 8192, 64), b(TPosition::VECCALC, {address}, 64);
        Duplicate(b, 0.0f, 64);
        Duplicate(a, 0.0f, 128);
    """)
    assert alarms(report) == [(severity, "mem/bounds")]


def test_passing_one_of_two_static_tensors_is_a_warning(lint):
    report = lint("""
        LocalTensor<float> a(TPosition::VECCALC, 8192, 64), b(TPosition::VECCALC, 16384, 64);
        LocalTensor<float> either = t.n % 2 ? a : b;
        Duplicate(either, 0.0f, 128);
    """)
    assert alarms(report) == [("warning", "mem/bounds")]


@pytest.mark.parametrize("trips, warns", [("t.n / t.cols", False), ("t.tiles", True)])
def test_rows_of_a_length_that_the_host_cut_are_left_to_it(lint, trips, warns):
    body = f"""
        for (uint32_t i = 0; i < {trips}; ++i) {{
            DataCopyPad(ub, gm, DataCopyExtParams{{4, t.cols * 4, 0, 0, 0}}, plain);
            for (uint32_t r = 0; r < 4; ++r) Abs(ub[r * t.cols], ub[r * t.cols], t.cols);
        }}
    """
    report = lint(body, size="t.cols * 16 + 128")
    assert alarms(report) == [("warning", "mem/alignment")] * warns
    assert warns or obligations(report, "mem/alignment")


def test_a_masked_row_of_the_last_tile_needs_no_obligation(lint):
    body = """
        uint64_t tiles = (t.n + t.tile - 1) / t.tile;
        for (uint64_t i = 0; i < tiles; ++i) {
            uint64_t rows = i == tiles - 1 ? t.n - t.tile * (tiles - 1) : t.tile;
            for (uint64_t r = 0; r < rows; ++r)
                for (uint32_t j = 0; j < (t.cols + 63) / 64; ++j) {
                    int64_t left = (int64_t)t.cols - j * 64;
                    int64_t count = min(max(left, (int64_t)0), (int64_t)64);
                    Duplicate(ub[r * ((t.cols + 7) / 8 * 8) + j * 64], 0.0f, count);
                }
        }
    """
    report = lint(body, size="t.tile * ((t.cols + 7) / 8 * 8) * 4")
    assert not report.findings and not obligations(report, "mem/bounds")


def test_a_narrow_value_that_only_picks_a_count_is_not_that_count(lint):
    report = lint("uint16_t mode = t.mode; Duplicate(ub, 0.0f, mode == 3 ? 64 : 128);")
    assert not obligations(report, "mem/narrowing")


def test_the_last_tile_of_a_cores_share_fits_a_whole_tile(lint):
    body = """
        int64_t share = min((int64_t)t.rows, (int64_t)t.n - (int64_t)t.rows * GetBlockIdx());
        int64_t tiles = (share + t.tile - 1) / t.tile;
        for (int64_t i = 0; i < tiles; ++i)
            Duplicate(ub, 0.0f, i == tiles - 1 ? share - i * t.tile : t.tile);
    """
    report = lint(body, size="t.tile * 4")
    assert not report.findings and not obligations(report, "mem/bounds")


def test_select_keeps_the_top_of_ub_free_whatever_the_tile(lint):
    body = "Select(ub, ub.ReinterpretCast<uint8_t>()[512], ub[64], 0.0f, SELMODE::VSEL_TENSOR_SCALAR_MODE, 64);"  # noqa: E501
    report = lint(body, size="t.tile * 4 + 1024")
    assert len(obligations(report, "mem/capacity")) == 2


PACKED = """
    int64_t at = 0;
    for (int32_t r = 0; r < {rows}; ++r) {{
        for (int32_t c = 0; c < 3; ++c) {{
            int32_t count = c == 2 ? {tail} : 20;
            Duplicate(ub[at], 0.0f, count);
            at += (count + 7) / 8 * 8;
        }}
    }}
"""


@pytest.mark.parametrize(("rows", "tail"), [("t.rows", "t.tail"), ("18", "5")])
def test_an_offset_that_an_inner_loop_hands_on_is_not_guessed(lint, rows, tail):
    assert alarms(lint(PACKED.format(rows=rows, tail=tail))) == []


def test_an_offset_that_an_inner_loop_hands_on_is_followed_to_the_overflow(lint):
    [finding] = lint(PACKED.format(rows=19, tail=5)).findings
    assert "up to byte 4112" in finding.message
    assert finding.label.endswith("r = 18, c = 0")


def test_the_host_chooses_the_steps_of_an_uneven_offset(lint):
    report = lint("""
        uint32_t at = 0;
        for (uint32_t i = 0; i < 4; ++i) {
            Duplicate(ub[at], 0.0f, 8);
            at += i * i < 3 ? t.tile : t.tail;
        }
    """)
    assert alarms(report) == []


@pytest.mark.parametrize(("repeats", "found"), [(1, []), (2, [("error", "mem/narrowing")])])
def test_a_single_repeat_uses_no_repeat_stride(lint, repeats, found):
    report = lint(f"""
        // ascendlint: assume t.pitch == 264
        UnaryRepeatParams strides;
        strides.srcRepStride = t.pitch;
        Abs(ub, ub[512], 64, {repeats}, strides);
    """)
    assert alarms(report) == found


def test_variables_that_a_skipped_branch_leaves_unset_are_one_obligation(lint):
    report = lint("""
        uint32_t at, count;
        if (t.mode == 1) { at = 8; count = 16; }
        Duplicate(ub[at], 0.0f, 8);
        Duplicate(ub, 0.0f, count);
    """)
    assert not report.findings
    assert obligations(report, "mem/uninitialised") == ["every variable is set before it is used"]


def test_a_variable_that_only_the_first_core_sets_is_an_error(lint):
    report = lint("uint32_t count; if (GetBlockIdx() == 0) count = 8; Duplicate(ub, 0.0f, count);")
    assert alarms(report) == [("error", "mem/uninitialised")]


def test_a_second_trip_that_nothing_else_rules_out_must_fit_the_memory(lint):
    report = lint("""
        for (uint32_t i = 0; i < t.n; ++i) {
            LocalTensor<float> slot(TPosition::VECCALC, i * 200000, 64);
            Duplicate(slot, 0.0f, 64);
        }
    """)
    assert ("error", "mem/capacity") in alarms(report)


def test_stated_inputs_that_wrap_on_every_number_of_cores_are_an_error(lint):
    report = lint("""
        // ascendlint: assume t.n <= 100000 && t.pitch <= 200000
        for (uint32_t i = GetBlockIdx(); i < t.n; i += GetBlockNum())
            DataCopy(ub, gm[i * t.pitch], 8);
    """)
    assert ("error", "mem/offset-overflow") in alarms(report)


def test_a_length_that_no_number_of_cores_aligns_is_an_error(lint):
    report = lint("DataCopy(ub, gm[GetBlockIdx() * 8], GetBlockNum() > 1 ? 12 : 8);")
    assert alarms(report) == [("error", "copy/partial-block")]


def test_a_helpers_second_trip_need_not_fit_the_memory(lint):
    report = lint("""
        LocalTensor<float> last(TPosition::VECCALC, t.n * 768, t.n * 64);
        for (uint32_t done = 0; done < t.n; done += 255) {
            Duplicate(last[done * 64], 0.0f, 64, min(t.n - done, 255u), 1, 8);
        }
    """)
    assert ("error", "mem/capacity") not in alarms(report)


@pytest.mark.parametrize(("rows", "is_error"), [("t.n", False), ("8", True)])
def test_an_arm_for_more_rows_than_the_memory_holds_need_not_fit(lint, rows, is_error):
    report = lint(f"""
        LocalTensor<float> data(TPosition::VECCALC, 0, {rows} * 1024);
        LocalTensor<float> indices(TPosition::VECCALC, t.n * 4096, t.n);
        Duplicate(data, 0.0f, {rows} * 1024);
        if (t.n > 64) Duplicate(indices[64], 1.0f, t.n - 64);
    """)
    assert (("error", "mem/capacity") in alarms(report)) == is_error
