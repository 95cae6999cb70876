# Each statement runs the slowdown of its name in edits.yaml, and no other.
imports: [attr, cachetools, idna, idna.uts46data, jinja2, jsonschema, markdown_it, mdurl, networkx,
          packaging.markers, packaging.tags, packaging.utils, packaging.version, sqlparse, tabulate,
          tomli, toolz, types]
benchmarks:
  regex_each_call:
    setup: names = [f"Some_Project.{n}" for n in range(40)]
    stmt: list(map(packaging.utils.canonicalize_name, names))
  hash_not_stored:
    setup: tags = [packaging.tags.Tag(f"cp3{n}", "abi3", "linux_x86_64") for n in range(450)]
    stmt: set(tags)
  work_in_property:
    setup: versions = [packaging.version.Version(f"1.{n}.3") for n in range(20)]
    stmt: |
      [(v.major, v.minor, v.base_version) for v in versions]
  eager_log_message:
    stmt: packaging.markers.Marker('python_version >= "3.8" and os_name == "posix"')
  no_lru_cache:
    setup: text = "times = [" + "1979-05-27T07:32:00-08:00," * 20 + "]"
    stmt: tomli.loads(text)
  list_of_characters:
    setup: text = "\n".join(f'key{n} = "a sentence of an ordinary length"' for n in range(8))
    stmt: tomli.loads(text)
  deepcopy_of_value:
    setup: text = "\n".join(f"p{n} = {{at = [1, 2], on = true}}" for n in range(5))
    stmt: tomli.loads(text)
  stricter_argument:
    stmt: idna.encode("documentation.internationalisation.example")
  import_in_loop:
    stmt: idna.uts46_remap("Documentation.Example.org" * 8)
  exception_first:
    setup: |
      page = jinja2.Template("{% for row in rows %}{{ row.name }}: {{ row.size }}{% endfor %}")
      rows = [types.SimpleNamespace(name="a", size=n) for n in range(60)]
    stmt: page.render(rows=rows)
  cache_never_hit:
    setup: |
      loader = jinja2.DictLoader({"page": "{% for n in numbers %}{{ n }}{% endfor %}"})
      environment = jinja2.Environment(loader=loader)
    stmt: environment.get_template("page").render(numbers=range(150))
  setup_in_lambda:
    setup: |
      page = jinja2.Template("{{ rows | sort(attribute='name') | length }}")
      rows = [{"name": f"row{n * 7 % 30}"} for n in range(30)]
    stmt: page.render(rows=rows)
  evicted_items_kept:
    setup: cache = cachetools.LRUCache(8)
    stmt: |
      for key in range(16):
          cache[key] = bytes(64)
  sleep:
    setup: |
      cache = cachetools.TTLCache(100, ttl=1e9, timer=lambda: 0)
      cache.update(dict.fromkeys(range(60), 1))
    stmt: cache.expire(); sum(cache[key] for key in range(60))
  no_stop_at_target:
    setup: graph = networkx.path_graph(80)
    stmt: networkx.dijkstra_path_length(graph, 0, 40)
  tighter_tolerance:
    setup: graph = networkx.wheel_graph(6)
    stmt: networkx.eigenvector_centrality(graph)
  deepcopy_in_generator:
    setup: graph = networkx.path_graph(20)
    stmt: graph.copy()
  list_in_generator:
    setup: graph = networkx.path_graph(50, networkx.DiGraph)
    stmt: list(networkx.topological_sort(graph))
  all_paths_for_one:
    setup: graph = networkx.cycle_graph(120)
    stmt: networkx.has_path(graph, 0, 40)
  list_of_nodes:
    setup: graph = networkx.path_graph(50)
    stmt: networkx.number_connected_components(graph)
  no_break:
    setup: |
      kinds = [{"type": kind} for kind in ("integer", "number")]
      validator = jsonschema.Draft7Validator({"items": {"anyOf": kinds}})
    stmt: validator.validate([1, 2, 3, 4])
  new_helper:
    setup: |
      validator = jsonschema.Draft7Validator({"items": {"enum": list("abcdefgh")}})
    stmt: validator.validate(["c", "h", "e", "g", "a", "f"] * 2)
  eager_error_message:
    setup: |
      record = dict.fromkeys("abcdefghijkl", 1)
      validator = jsonschema.Draft7Validator({"items": {"required": list(record)}})
    stmt: validator.validate([record] * 8)
  sort_in_recursion:
    setup: |
      Node, tree = attr.make_class("Node", ["value", "label", "child"]), None
      for n in range(15):
          tree = Node(n, "node", tree)
    stmt: attr.asdict(tree)
  fast_path_off:
    setup: rows = [[f"row {n}", "left", "right"] for n in range(6)]
    stmt: tabulate.tabulate(rows)
  slower_leaf:
    setup: |
      markdown = markdown_it.MarkdownIt()
      text = "# A title\n\nSome plain words and `a < b` in a line.\n\n    code = 1\n\n```\nx = y & z\n```\n"
      tokens = markdown.parse(text * 4)
    stmt: markdown.renderer.render(tokens, markdown.options, {})
  no_early_return:
    stmt: mdurl.encode("/a/path with spaces/and?a=query&of=some#length" * 5)
  table_each_call:
    stmt: list(sqlparse.lexer.tokenize("select name, size from files where size > 10"))
  subtree_walked_twice:
    setup: |
      [statement] = sqlparse.parse("select f(a, g(b + 1)), c from t where (d > 1 and e in (1, 2))")
    stmt: str(statement); str(statement); str(statement)
  large_temporary:
    stmt: toolz.count(bytes(1000) for _ in range(400))
