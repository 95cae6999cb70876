"""torch's element types, under the short names that operator logs give them."""

from typing import NamedTuple

from icount.errors import InputError


class Dtype(NamedTuple):
    short: str
    name: str
    """As an attribute of torch."""
    bytes: int

    @property
    def floating(self) -> bool:
        return "float" in self.name

    @property
    def integral(self) -> bool:
        return "int" in self.name

    def __str__(self) -> str:
        """In a suite's code, whose set-up defines the common short names."""
        return self.short if self.short in _COMMON else f"torch.{self.name}"


_COMMON = ("f16", "bf16", "f32", "f64", "i32", "i64", "u8", "b8")
_ALL = (
    *(Dtype(f"f{bits}", f"float{bits}", bits // 8) for bits in (16, 32, 64)),
    *(Dtype(f"c{bits}", f"complex{bits}", bits // 8) for bits in (32, 64, 128)),
    *(Dtype(f"i{bits}", f"int{bits}", bits // 8) for bits in (8, 16, 32, 64)),
    *(Dtype(f"u{bits}", f"uint{bits}", bits // 8) for bits in (8, 16, 32, 64)),
    *(
        Dtype(f"f8{kind}", f"float8_{kind}", 1)
        for kind in ("e4m3fn", "e5m2", "e4m3fnuz", "e5m2fnuz", "e8m0fnu")
    ),
    Dtype("bf16", "bfloat16", 2),
    Dtype("b8", "bool", 1),
)
BY_SHORT_NAME = {dtype.short: dtype for dtype in _ALL}
BY_TORCH_NAME = {dtype.name: dtype for dtype in _ALL} | {
    alias: BY_SHORT_NAME[short]
    for alias, short in {"half": "f16", "float": "f32", "double": "f64", "long": "i64"}.items()
}


def floating_dtype(text: str) -> Dtype:
    """What `--dtype` names."""
    dtype = BY_SHORT_NAME.get(text) or BY_TORCH_NAME.get(text.removeprefix("torch."))
    if not dtype or not dtype.floating or dtype.bytes == 1:
        raise InputError(
            f"--dtype '{text}' is none of f16, bf16, f32 and f64, or their names in torch"
        )
    return dtype
