# The same code on two public releases of each package, which prediction.py names and installs.
imports: [attr, cachetools, idna, jsonschema, networkx, packaging.requirements, packaging.specifiers,
          packaging.version, tabulate, tomli]
benchmarks:
  schema_reference:
    setup: |
      point = {"type": "array", "items": {"type": "number"}}
      schema = {"definitions": {"point": point}, "additionalProperties": {"$ref": "#/definitions/point"}}
      validator = jsonschema.Draft7Validator(schema)
    stmt: validator.is_valid(dict(start=[0, 1], end=[2, 3]))
  schema_properties:
    setup: |
      fields = {name: {"type": "integer", "minimum": 0} for name in "abcdef"}
      validator = jsonschema.Draft7Validator({"properties": fields, "required": ["a"]})
    stmt: validator.is_valid(dict.fromkeys("abcdef", 1))
  schema_enum:
    setup: validator = jsonschema.Draft7Validator(dict(enum=list("abcdefgh")))
    stmt: validator.is_valid("h")
  schema_validator: {stmt: jsonschema.Draft7Validator(dict(type="string"))}
  small_graph: {stmt: "networkx.DiGraph([(0, 1), (1, 2)])"}
  graph_copy: {setup: graph = networkx.path_graph(10), stmt: graph.copy()}
  graph_views: {setup: graph = networkx.path_graph(10), stmt: "graph.adj[3]; graph.degree[3]"}
  shortest_path:
    setup: graph = networkx.cycle_graph(40)
    stmt: networkx.shortest_path(graph, 0, 20)
  frozen_record:
    setup: Point = attr.make_class("Point", ["x", "y", "z"], frozen=True, slots=True)
    stmt: Point(1, 2, 3)
  record_as_dict:
    setup: point = attr.make_class("Point", ["x", "y", "z"])(1, [2, 3], 4)
    stmt: attr.asdict(point)
  evolved_record:
    setup: point = attr.make_class("Point", ["x", "y", "z"])(1, 2, 3)
    stmt: attr.evolve(point, x=4)
  version: {stmt: packaging.version.Version("2.1.0rc1+cpu")}
  specifier:
    setup: wanted = packaging.specifiers.SpecifierSet(">=1.4")
    stmt: wanted.contains("2.1.0")
  requirement: {stmt: packaging.requirements.Requirement("torch>=2.0")}
  toml:
    setup: text = "".join(f'[part{n}]\nname = "x"\nsizes = [1, 2.5]\n' for n in range(5))
    stmt: tomli.loads(text)
  domain_encoded: {stmt: idna.encode("bücher.example")}
  domain_decoded: {stmt: idna.decode("xn--bcher-kva.example")}
  cached_call:
    setup: magnitude = cachetools.cached(cachetools.LRUCache(8))(abs)
    stmt: magnitude(3)
  expiring_cache:
    setup: cache = cachetools.TTLCache(8, 3600)
    stmt: cache[1] = 2; cache[1]
  table:
    setup: rows = [["add", 1, 2.5], ["mul", 20, 0.25]]
    stmt: tabulate.tabulate(rows, ["name", "calls", "time"])
