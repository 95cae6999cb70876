"""What PyTorch's operator benchmark writes under `--output-json`."""

from typing import Any, Literal

from pydantic import Field

from icount.results.formats.opbench_csv import BACKWARD
from icount.results.formats.records import (
    Entry,
    Reading,
    Shape,
    Text,
    case_id,
    checked,
    figure,
    lists_objects_with,
    unit_power,
)
from icount.results.run import Result, Timing


class _Record(Shape):
    test_name: Text
    run: Literal["Forward", "Backward"]
    latency: float
    unit: Text = Field(alias="latency unit")


def read(document: Any, source: str) -> Reading | None:
    if not lists_objects_with(document, "test_name"):
        return None
    entries = []
    for index, item in enumerate(document):
        place = f"{source}: [{index}]"
        record = checked(_Record, item, place)
        name = case_id(record.test_name, place) + BACKWARD * (record.run == "Backward")
        median = figure(record.latency, place, "latency", unit_power(record.unit, place))
        entries.append(Entry(place, Result(id=name, time=Timing(median_ns=median))))
    return Reading(entries)
