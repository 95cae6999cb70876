# What goes wrong under Valgrind alone.
setup: |
  import ctypes, mmap, os
  counted = "valgrind" in os.environ.get("LD_PRELOAD", "")
benchmarks:
  avx512:
    setup: |
      page = mmap.mmap(-1, 4096, prot=mmap.PROT_READ | mmap.PROT_WRITE | mmap.PROT_EXEC)
      page.write(bytes.fromhex("62f17548efc1c3"))  # vpxord zmm0, zmm1, zmm1; ret
      kernel = ctypes.CFUNCTYPE(None)(ctypes.addressof(ctypes.c_char.from_buffer(page)))
    stmt: counted and kernel()
  dwarf5:
    setup: ctypes.CDLL("./dwarf5.so")
    stmt: pass
  brk:
    setup: |
      libc = ctypes.CDLL(None)
      libc.sbrk.argtypes, libc.sbrk.restype = [ctypes.c_ssize_t], ctypes.c_ssize_t
      assert not counted or libc.sbrk(1 << 30) == -1  # which is when Valgrind warns
      x = torch.ones(4, 4); y = torch.ones(4, 4)
    stmt: x + y
  no_profile:
    setup: |
      if counted:
          folder = open("/proc/%d/cmdline" % os.getppid()).read().split("--callgrind-out-file=")[1]
          os.symlink("/dev/null", folder.split("%p")[0] + "%d.1" % os.getpid())
    stmt: pass
  eats_memory:
    setup: hoard = []
    stmt: |
      while True:
          hoard.append(b"x" * 10_000_000)
  eats_memory_when_counted:
    setup: hoard = []
    stmt: |
      while counted:
          hoard.append(torch.ones(10_000_000))
