"""Each claim of the circulating guides that calls for a rule has one.

The numbers are the rows of the project's table of claims; a page lists its own under `claims`.
"""

from ascendlint.resources import RULES, parse_toml

ERRORS_AND_WARNINGS = {
    2, 4, 5, 6, 7, 8, 9, 11, 12, 16, 17, 18, 19, 20, 21, 22, 24, 27, 31, 34, 36, 39, 41, 42, 43, 45,
    53, 55, 60, 64, 68, 69, 70, 73, 74, 76, 78, 81, 84, 89, 91, 97, 103, 104, 106, 107, 111,
}  # fmt: skip
SPEED = {26, 28, 32, 47, 48, 57, 65, 90, 112, 113, 114}
STYLE = {30, 32, 33, 46, 49, 54, 56, 58, 59, 61, 63, 71, 77}


def claimed(*families):
    pages = [page for page in RULES.glob("*/*.md") if page.parent.name in families]
    fronts = (parse_toml(page.read_text("utf-8").split("+++")[1]) for page in pages)
    return {row for front in fronts for row in front.get("claims", ())}


def test_claims_of_faults_have_a_rule_that_is_on_by_default():
    families = ("race", "flag", "queue", "core", "copy", "mem", "vf", "api", "pad", "reduce", "mx")
    assert ERRORS_AND_WARNINGS - claimed(*families) == set()


def test_advice_has_an_opt_in_rule():
    assert SPEED - claimed("perf") == set()
    assert STYLE - claimed("style") == set()
