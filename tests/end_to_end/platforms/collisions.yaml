# Each operation looks a name up in the type cache. A type is then found whose lookup takes that
# name's slot, so that both miss on every call, or leaves it alone.
benchmarks:
  lookup:
    params:
      operation: [attribute, class_attribute, assignment, method, missing, call, hash, equal, add,
                  item, length, truth, contains, context]
      collides: [false, true]
    setup: |
      import functools, operator, sys
      def nothing(self, *others):
          return 0
      special = "method __add__ __getitem__ __len__ __contains__ __eq__ __hash__ __enter__ __exit__"
      Base = type("Base", (), {"a": 0, "__bool__": bool, **dict.fromkeys(special.split(), nothing)})
      Owner = type("Owner", (type("Middle", (Base,), {}),), {"__init__": lambda self: None})
      owner = Owner()
      hooked = type("Hooked", (Base,), {"__getattr__": nothing})()
      def context():
          with owner:
              pass
      operate = functools.partial(*{
          "attribute": (getattr, owner, "a"),
          "class_attribute": (getattr, Owner, "a"),
          "assignment": (setattr, owner, "b", 0),
          "method": (operator.methodcaller("method"), owner),
          "missing": (getattr, hooked, "b"),
          "call": (Owner,),
          "hash": (hash, owner),
          "equal": (operator.eq, owner, owner),
          "add": (operator.add, owner, owner),
          "item": (operator.getitem, owner, 0),
          "length": (len, owner),
          "truth": (operator.truth, owner),
          "contains": (operator.contains, owner, 0),
          "context": (context,),
      }[operation])
      name = "N".lower() * 2
      def is_evicted():
          getattr(other, name, None)
          before = sys.getrefcount(name)
          operate()
          return sys.getrefcount(name) < before
      for left in reversed(range(20_000)):
          other = type("Other", (), {"__slots__": ()})()
          other.__class__  # a type's first lookup takes a slot that no later one does
          if is_evicted() == is_evicted() == collides:
              break
      else:
          raise AssertionError("no collision")
      # However long the search was, CPython has then optimised it, and will try again as late.
      for _ in range(2000 + 2 * left * (operation == "context")):
          operate()
    stmt: operate(), getattr(other, name, None)
