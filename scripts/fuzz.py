"""Coverage-guided fuzzing of one parser. It needs `pip install atheris`.

    python scripts/fuzz.py NAME [CORPUS_FOLDER] [-max_total_time=60 and libFuzzer's other options]

The names are those of READERS in tests/readers.py. An input that crashes is saved as crash-*.
"""

import sys
import tempfile
from pathlib import Path

import atheris

sys.path.insert(0, str(Path(__file__).parents[1] / "tests"))
with atheris.instrument_imports(include=["icount"], enable_loader_override=False):
    from readers import READERS


def main(name: str = "", *options: str) -> None:
    if name not in READERS:
        sys.exit(f"name a parser: {', '.join(READERS)}")
    reader = READERS[name]
    with tempfile.TemporaryDirectory() as folder:
        seeds, scratch = Path(folder, "seeds"), Path(folder, "input")
        seeds.mkdir()
        for number, seed in enumerate(reader.seeds):
            (seeds / str(number)).write_bytes(seed)
        arguments = [sys.argv[0], "-timeout=10", *options, str(seeds)]
        atheris.Setup(arguments, lambda data: reader.survives(data, scratch))
        atheris.Fuzz()


if __name__ == "__main__":
    main(*sys.argv[1:])
