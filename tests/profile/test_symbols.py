import pytest

from icount.profile.symbols import component, readable


@pytest.mark.parametrize(
    ("symbol", "name"),
    [
        (
            "at::native::(anonymous namespace)::f(int) [clone .isra.0] [clone .cold]",
            "at::native::f",
        ),
        ("memcpy@@GLIBC_2.14", "memcpy"),
        ("lookdict.constprop.0.lto_priv.3", "lookdict"),
        ("void at::g<float>(at::Tensor const&)", "at::g<float>"),
        (
            "std::vector<at::Tensor, std::allocator<at::Tensor> >::~vector()",
            "std::vector<...>::~vector",
        ),
        ("at::h(int)::{lambda(long)#2}::operator()(long) const", "at::h::{lambda}::operator()"),
        ("operator new(unsigned long)", "operator new"),
        ("bool c10::operator< <int>(int, int)", "c10::operator<<int>"),
        ("c10::str[abi:cxx11](int)", "c10::str"),
        ("0x00000000001a2b30", "(unnamed code in libtorch_cpu)"),
    ],
)
def test_a_name_holds_nothing_that_differs_between_builds(symbol, name):
    assert readable(symbol, "libtorch_cpu.so") == name


def test_generated_kernels_share_one_name():
    assert readable("0x7f00", "???") == readable("0x7fff", "???")


@pytest.mark.parametrize(
    ("symbol", "layer"),
    [
        ("_PyEval_EvalFrameDefault", "interpreter"),
        ("torch::autograd::THPVariable_add(_object*)", "bindings"),
        ("at::_ops::add_Tensor::call(at::Tensor const&)", "dispatcher"),
        ("torch::autograd::Engine::execute()", "autograd"),
        ("at::TensorIteratorBase::build(at::TensorIteratorConfig&)", "TensorIterator"),
        ("mkl_blas_avx2_sgemm_kernel_0", "kernels and BLAS"),
        ("posix_memalign", "allocator"),
        ("memcpy", None),
    ],
)
def test_a_function_belongs_to_its_layer(symbol, layer):
    assert component(symbol, "libtorch_cpu.so") == layer


@pytest.mark.parametrize(
    ("symbol", "name"),
    [
        ("__tvm_ffi_add1", "tvm::add1"),
        ("add1_compute_", "tvm::add1 (body)"),
        ("__tvm_parallel_0_add1", "tvm::add1 (parallel loop)"),
    ],
)
def test_each_part_of_a_tvm_kernel_has_its_name(symbol, name):
    assert readable(symbol, "kernels.so") == name
    assert component(symbol, "kernels.so") == "kernels and BLAS"


def test_only_a_kernel_is_taken_for_one():
    assert readable("add1_compute_", "libother.so") == "add1_compute_"
    assert component("tvm::runtime::Tensor::CreateView(long)", "libtvm_runtime.so") is None
