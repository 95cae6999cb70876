import pytest

from icount.errors import InputError
from icount.metrics import Threshold, Thresholds

ONE, FIVE, TWENTY = Threshold(1, "%"), Threshold(5, "%"), Threshold(20, "instr")


@pytest.mark.parametrize(
    ("text", "printed"),
    [("1%", "1%"), (" .5 % ", "0.5%"), ("1.3X", "1.3x"), ("100instr", "100instr"), ("0%", "0%")],
)
def test_a_threshold_prints_as_it_is_written(text: str, printed: str) -> None:
    assert str(Threshold.parse(text)) == printed


def test_a_factor_and_a_percentage_give_the_same_fraction() -> None:
    assert Threshold.parse("30%").fraction == pytest.approx(0.3)
    assert Threshold.parse("1.3x").fraction == pytest.approx(0.3)


def test_an_absolute_threshold_has_no_fraction() -> None:
    with pytest.raises(ValueError, match="not relative"):
        _ = TWENTY.fraction


@pytest.mark.parametrize(
    ("texts", "thresholds"),
    [
        ([], Thresholds()),
        ("1%", Thresholds(instructions=ONE, time=ONE)),
        ("20instr", Thresholds(instructions=TWENTY)),
        ("time=5%", Thresholds(time=FIVE)),
        ("counts=1%", Thresholds(instructions=ONE)),
        ("instructions=20instr, time=5%", Thresholds(instructions=TWENTY, time=FIVE)),
        (["time=5%", "1%"], Thresholds(instructions=ONE, time=FIVE)),
    ],
)
def test_each_metric_gets_the_most_specific_value(
    texts: str | list[str], thresholds: Thresholds
) -> None:
    assert Thresholds.parse(texts) == thresholds


@pytest.mark.parametrize(
    ("text", "message"),
    [
        ("0.05", "has no unit"),
        ("-1%", "is not understood"),
        ("1,5%", "is not understood"),
        ("", "is not understood"),
        ("0.9x", "is below 1x"),
        ("speed=1%", "names no metric"),
        ("time=20instr", "a time threshold cannot be 20instr"),
    ],
)
def test_a_doubtful_threshold_is_refused(text: str, message: str) -> None:
    with pytest.raises(InputError, match=message):
        Thresholds.parse(text)


def test_a_fallback_fills_only_the_gaps_and_zero_is_no_gap() -> None:
    own = Thresholds.parse("instructions=0%")
    assert own.over(Thresholds(instructions=ONE, time=FIVE)) == Thresholds(
        instructions=Threshold(0, "%"), time=FIVE
    )
