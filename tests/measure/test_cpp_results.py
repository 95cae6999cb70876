"""Which results of a C++ statement are kept from the optimiser."""

import pytest

from icount.measure.cpp_results import KEEP, keeping_results


@pytest.mark.parametrize(
    "marked",
    [
        "@f(x); @a * b; @a < b; @std::get<0>(t); @x = y; @*p = 1; @(a + b).sum()",
        '#line 3\n// f(); g();\n@f("; }", [&] { g(); });',
        "for (int i = 0; i < n; ++i) { float y = f(i); } @g()",
        "if (a) f(); else { g(); } do { h(); } while (a); @k();",
        "TORCH_CHECK(a); using T = int; struct S { int a; } s; @f();",
        "auto k = t.numel(); float s = 0, u{1}; for (;;) s += 1;\n;@k,s,u",
        "std::map<int, std::vector<int>> m; std::vector<int> v(n); float b[4][2];\n;@m,v,b",
        "const float* p = f(a, b); auto& r = *p; unsigned long c = g<1, 2>(p)\n;@p,r,c",
        "auto [low, high] = f(); auto g = [&](int a) { return a; };\n;@low,high,g",
    ],
)
def test_the_outermost_values_and_variables_are_kept(marked):
    written = marked.partition("\n;@")[0].replace("@", "")
    assert keeping_results(written) == marked.replace("@", KEEP)
