"""An operator's definition gives each input and each output its place."""

from ascendlint.project.operators import dtype_rows, find_operator, listed_dtypes
from ascendlint.project.tree import Files

IN_PLACE = """class Scatter : public OpDef {
    explicit Scatter(const char* name) : OpDef(name)
    {
        Input("var").ParamType(REQUIRED).DataType({ge::DT_FLOAT, ge::DT_FLOAT16});
        Input("indices").ParamType(REQUIRED).DataType({ge::DT_INT32, ge::DT_INT64});
        Input("mask").ParamType(OPTIONAL).DataType({ge::DT_BOOL, ge::DT_BOOL});
        Output("var").ParamType(REQUIRED).Follow("var");
        AICore().AddConfig("ascend910b");
    }
};
"""


def test_an_output_does_not_replace_the_input_of_its_name(tmp_path):
    (tmp_path / "op_host").mkdir()
    (tmp_path / "op_host" / "scatter_def.cpp").write_text(IN_PLACE)
    files = Files(str(tmp_path))
    operator = find_operator(files, str(tmp_path / "op_kernel" / "scatter.cpp"))
    assert operator.tensors(False) == ["var", "indices", "mask"]
    assert operator.tensors(True) == ["var"]
    assert operator.fixed_tensors() == {(False, 0), (False, 1), (True, 0)}
    listed = listed_dtypes(operator, "ascend910b")
    assert listed[False, 0] == listed[True, 0] == (["DT_FLOAT", "DT_FLOAT16"], True)
    assert listed[False, 1] == (["DT_INT32", "DT_INT64"], True)
    rows, _ = dtype_rows(files, operator, "2201")
    assert [row["DTYPE_VAR"] for row in rows] == ["float", "half"]
