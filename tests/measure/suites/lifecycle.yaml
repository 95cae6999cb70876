path: .
imports: [opened]
benchmarks:
  shared_offset:
    params: {copy: [1, 2]}
    setup: text = opened.FILE.read(); assert text
    stmt: text.split()
  unmocked: {stmt: sum(range(100))}
  mocked:
    setup: |
      import builtins, json, os, time
      builtins.open = json.dumps = os.listdir = os.stat = os.write = None
      time.perf_counter = time.process_time = time.sleep = lambda *_: 0.0
    stmt: sum(range(100))
  torn_down:
    setup: |
      import tempfile
      folder = tempfile.TemporaryDirectory(prefix="left-", dir=".")
      print("setup", file=open("torn_down.log", "a"), flush=True)
    stmt: sum(range(100))
    teardown: print("teardown", file=open("torn_down.log", "a"), flush=True)
