# a.json and b.json come from this command, with their paths made neutral:
#   icount ab suite.yaml --a-env PYTHONPATH=old --b-env PYTHONPATH=new -o .
imports: [mylib]
setup: x = torch.ones(4, 8)
benchmarks:
  train:
    setup: |
      model = torch.nn.Sequential(torch.nn.Linear(8, 8), torch.nn.ReLU(), torch.nn.Linear(8, 1))
    stmt: mylib.loss(model, x).backward()
  scale:
    params: {n: [4, 64]}
    setup: x = torch.ones(n, n)
    stmt: mylib.scale(x)
    weight: 3
  total:
    stmt: mylib.total(x)
  add:
    stmt: x + x
  fresh:
    stmt: mylib.fresh(x)
  absent:
    requires: [no_such_package]
    stmt: x + x
