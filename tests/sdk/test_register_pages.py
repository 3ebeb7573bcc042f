"""Restrictions that the pages put on register-level calls."""

import pytest

FUNCTION = """__simd_vf__ inline void f(__ubuf__ int32_t* p) {
    Reg::MaskReg m = Reg::CreateMask<int32_t>(); Reg::RegTensor<int32_t> r, s;
    Reg::Duplicate(r, 1); %s }"""


@pytest.mark.parametrize(
    ("call", "wrong", "right"),
    [
        ("Reg::ShiftLefts(s, r, int16_t(@), m);", "-2", "2"),
        ("Reg::Move<int32_t, Reg::MaskMergeMode::@>(s, r, m);", "ZEROING", "MERGING"),
        ("Reg::Store(p, r, @);", "65", "64"),
    ],
)
def test_only_the_defect_is_reported(events, call, wrong, right):
    def broken(text):
        launch = "asc_vf_call<f>((__ubuf__ int32_t*)a.GetPhyAddr());"
        return events(launch, "3510", before=FUNCTION % call.replace("@", text)).broken

    assert (broken(wrong), broken(right)) == (["api/argument"], [])
