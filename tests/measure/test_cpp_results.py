"""Which results of a C++ statement are kept from the optimiser."""

import re

import pytest

from icount.measure.cpp_results import KEEP, keeping_results


@pytest.mark.parametrize(
    "marked",
    [
        "@f(x); @a * b; @a < b; @std::get<0>(t); @x = y; @*p = 1; @(a + b).sum()",
        '#line 3\n// f(); g();\n@f("; }", [&] { g(); });',
        "if (a) @f(); else { @g(); } do { @h(); } while (a); @k();",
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


@pytest.mark.parametrize(
    "marked",
    [
        "for (int i = 0; i < n; ++i) { float y = f(i); ;@y;} @g()",
        "@x + x; { float s = 0; for (auto e : v) s = s + e; ;@s;}",
        "if (a) { for (;;) { int b = f(), c = b + 1; ++c; ;@c;} } else while (b) @std::sqrt(b);",
        "{ float b[4]; std::vector<int> v; b[0] = f(); @v.push_back(1); ;@b,v;}",
        "try { @f(a == b); } catch (...) { @g(); }",
        # Work that is used stays as it was written.
        "for (int i = 0; i < n; ++i) { float y = p[i] * 2; out[i] = y; s += y; ++k; }",
        "for (;;) { auto& r = out[i]; r += 1; float* p = q; p[0] = 1; auto a = f(); a[0] = 1; }",
        "{ float s = 0; for (float e : v) s += e; total = s; }",
        "if (a) x = T{1}.b; if (a) int unused = 0; switch (a) { case 1: f(); }",
    ],
)
def test_in_a_block_only_what_nothing_uses_is_kept(marked):
    written = re.sub(r";@[\w,]+;(?=\})", "", marked).replace("@", "")
    assert keeping_results(written) == marked.replace("@", KEEP)
