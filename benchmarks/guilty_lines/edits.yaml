# The slowdown of each case in planted.yaml. `find` is whole lines that occur once in the file, at
# any indentation, which `put` takes over. `# guilty` marks each line that a maintainer would accept
# as the cause, and is not written to the file. Where a slowdown only removes code, those are the
# lines beside the gap and the loop or call that now runs. Many other edits are harmless.
regex_each_call:
  file: packaging/utils.py
  edits:
  - find: value = _canonicalize_regex.sub("-", name).lower()
    put: |
      # Runs of separators count as one.
      separators = re.compile(r"[-_.]+")  # guilty
      value = separators.sub("-", name).lower()
hash_not_stored:
  file: packaging/tags.py
  edits:
  - find: return self._hash
    put: |
      return hash((self.interpreter, self.abi, self.platform))  # guilty
work_in_property:
  file: packaging/version.py
  edits:
  - find: return self._version.release
    put: |
      return tuple(int(part) for part in self._version.release)  # guilty
  - find: return self.release[0] if len(self.release) >= 1 else 0
    put: |
      # An empty release counts as zero.
      return self.release[0] if len(self.release) > 0 else 0
eager_log_message:
  file: packaging/_tokenizer.py
  edits:
  - find: import re
    put: |
      import logging
      import re
  - find: "class Tokenizer:"
    put: |
      logger = logging.getLogger(__name__)


      class Tokenizer:
  - find: |
      expression = self.rules[name]

      match = expression.match(self.source, self.position)
    put: |
      rule = self.rules[name]
      logger.debug(f"Trying {name} at {self.source[self.position:]!r}")  # guilty

      match = rule.match(self.source, self.position)
no_lru_cache:
  file: tomli/_re.py
  edits:
  - find: |
      @lru_cache(maxsize=None)
      def cached_tz(hour_str: str, minute_str: str, sign_str: str) -> timezone:
          sign = 1 if sign_str == "+" else -1
          return timezone(
              timedelta(
    put: |
      def cached_tz(hour_str: str, minute_str: str, sign_str: str) -> timezone:  # guilty
          sign = 1 if sign_str == "+" else -1  # guilty
          return timezone(  # guilty
              timedelta(  # guilty
  - find: "tz: tzinfo | None = cached_tz("
    put: |
      tz: tzinfo | None = cached_tz(  # guilty
list_of_characters:
  file: tomli/_parser.py
  edits:
  - find: error_on = ILLEGAL_BASIC_STR_CHARS
    put: |
      error_on = sorted(ILLEGAL_BASIC_STR_CHARS)  # guilty
  - find: "if char in error_on:"
    put: |
      if char in error_on:  # guilty
deepcopy_of_value:
  file: tomli/_parser.py
  edits:
  - find: import string
    put: |
      import copy
      import string
  - find: |
      nest[key_stem] = value
      pos = skip_chars(src, pos, TOML_WS)
    put: |
      # Tables must not share their values.
      nest[key_stem] = copy.deepcopy(value)  # guilty
      pos = skip_chars(src, pos, TOML_WS)
stricter_argument:
  file: idna/core.py
  edits:
  - find: check_bidi(label)
    put: |
      check_bidi(label, check_ltr=True)  # guilty
  - find: |
      cp_value = ord(cp)
      if intranges_contain(cp_value, idnadata.codepoint_classes['PVALID']):
    put: |
      cp_value = ord(cp)
      # Nearly every code point is of this class.
      if intranges_contain(cp_value, idnadata.codepoint_classes["PVALID"]):
import_in_loop:
  file: idna/core.py
  edits:
  - find: |
      from .uts46data import uts46data
      output = ''
    put: output = ''
  - find: code_point = ord(char)
    put: |
      from .uts46data import uts46data  # guilty
      code_point = ord(char)
exception_first:
  file: jinja2/environment.py
  edits:
  - find: |
      try:
          return getattr(obj, attribute)
      except AttributeError:
          pass
      try:
          return obj[attribute]
      except (TypeError, LookupError, AttributeError):
    put: |
      try:
          return obj[attribute]  # guilty
      except (TypeError, LookupError, AttributeError):  # guilty
          pass
      try:
          return getattr(obj, attribute)
      except AttributeError:
cache_never_hit:
  file: jinja2/environment.py
  edits:
  - find: |
      if template is not None and (
          not self.auto_reload or template.is_up_to_date
    put: |
      if template is not None and (  # guilty
          not self.auto_reload and template.is_up_to_date  # guilty
  - find: template = self.loader.load(self, name, self.make_globals(globals))
    put: |
      template = self.loader.load(self, name, self.make_globals(globals))  # guilty
setup_in_lambda:
  file: jinja2/filters.py
  edits:
  - find: |
      key_func = make_multi_attrgetter(
          environment, attribute, postprocess=ignore_case if not case_sensitive else None
      )
      return sorted(value, key=key_func, reverse=reverse)
    put: |
      fold = ignore_case if not case_sensitive else None
      return sorted(
          value,
          key=lambda item: make_multi_attrgetter(environment, attribute, fold)(item),  # guilty
          reverse=reverse,
      )
evicted_items_kept:
  file: cachetools/__init__.py
  edits:
  - find: "class LRUCache(Cache):"
    put: |
      evictions = []


      class LRUCache(Cache):
  - find: |
      def __update(self, key):
          try:
              self.__order.move_to_end(key)
    put: |
      def pop(self, key, *default):
          value = Cache.pop(self, key, *default)
          evictions.append({"key": key, "value": value})  # guilty
          return value

      def __update(self, key):
          try:
              self.__order.move_to_end(key)
sleep:
  file: cachetools/__init__.py
  edits:
  - find: import time
    put: |
      import time
      from time import sleep
  - find: |
      links = self.__links
      cache_delitem = Cache.__delitem__
    put: |
      links = self.__links
      # Let readers in other threads finish.
      sleep(0.0001)  # guilty
      cache_delitem = Cache.__delitem__
no_stop_at_target:
  file: networkx/algorithms/shortest_paths/weighted.py
  edits:
  - find: |
      while fringe:
          (d, _, v) = pop(fringe)
          if v in dist:
              continue  # already searched this node.
          dist[v] = d
          if v == target:
              break
          for u, e in G_succ[v].items():
    put: |
      while fringe:  # guilty
          (d, _, v) = pop(fringe)
          if v in dist:
              continue  # already searched this node.
          dist[v] = d  # guilty
          for u, e in G_succ[v].items():  # guilty
tighter_tolerance:
  file: networkx/algorithms/centrality/eigenvector.py
  edits:
  - find: "for i in range(max_iter):"
    put: |
      for _ in range(max_iter):  # guilty
  - find: "if sum(abs(x[n] - xlast[n]) for n in x) < nnodes * tol:"
    put: |
      if sum(abs(x[n] - xlast[n]) for n in x) < nnodes * tol / 1000:  # guilty
  - find: |
      nstart_sum = sum(nstart.values())
      x = {k: v / nstart_sum for k, v in nstart.items()}
    put: |
      total = sum(nstart.values())
      x = {k: v / total for k, v in nstart.items()}
deepcopy_in_generator:
  file: networkx/classes/graph.py
  edits:
  - find: (u, v, datadict.copy())
    put: |
      (u, v, deepcopy(datadict))  # guilty
  - find: G.add_nodes_from((n, d.copy()) for n, d in self._node.items())
    put: |
      # Nodes come first, to keep their order.
      G.add_nodes_from((node, data.copy()) for node, data in self._node.items())
list_in_generator:
  file: networkx/algorithms/dag.py
  edits:
  - find: |
      for node in this_generation:
          if node not in G:
    put: |
      for node in this_generation:
          if node not in list(G):  # guilty
  - find: |
      for generation in nx.topological_generations(G):
          yield from generation
    put: |
      for layer in nx.topological_generations(G):
          yield from layer
all_paths_for_one:
  file: networkx/algorithms/shortest_paths/generic.py
  edits:
  - find: |
      try:
          nx.shortest_path(G, source, target)
      except nx.NetworkXNoPath:
          return False
      return True
    put: |
      reachable = nx.shortest_path(G, source)  # guilty
      return target in reachable
list_of_nodes:
  file: networkx/algorithms/components/connected.py
  edits:
  - find: |
      seen = set()
      nextlevel = {source}
    put: |
      seen = []  # guilty
      nextlevel = {source}
  - find: |
      if v not in seen:
          seen.add(v)
    put: |
      if v not in seen:  # guilty
          seen.append(v)
  - find: return seen
    put: return set(seen)
  - find: |
      c = _plain_bfs(G, v)
      seen.update(c)
      yield c
    put: |
      component = _plain_bfs(G, v)
      seen.update(component)
      yield component
no_break:
  file: jsonschema/_validators.py
  edits:
  - find: |
      for index, subschema in enumerate(anyOf):
          errs = list(validator.descend(instance, subschema, schema_path=index))
          if not errs:
              break
          all_errors.extend(errs)
      else:
    put: |
      valid = False
      for index, subschema in enumerate(anyOf):  # guilty
          errs = list(validator.descend(instance, subschema, schema_path=index))  # guilty
          if not errs:
              valid = True  # guilty
          all_errors.extend(errs)
      if not valid:
new_helper:
  file: jsonschema/_validators.py
  edits:
  - find: "def enum(validator, enums, instance, schema):"
    put: |
      def _is_among(instance, choices):
          return any(equal(instance, each) for each in choices)  # guilty


      def enum(validator, enums, instance, schema):
  - find: "elif instance not in enums:"
    put: |
      elif not _is_among(instance, enums):  # guilty
eager_error_message:
  file: jsonschema/_validators.py
  edits:
  - find: |
      for property in required:
          if property not in instance:
              yield ValidationError(f"{property!r} is a required property")
    put: |
      for name in required:
          message = f"{name!r} is a required property"  # guilty
          if name not in instance:
              yield ValidationError(message)
sort_in_recursion:
  file: attr/_funcs.py
  edits:
  - find: |
      attrs = fields(inst.__class__)
      rv = dict_factory()
    put: |
      cls = inst.__class__
      attrs = sorted(fields(cls), key=lambda a: a.name)  # guilty
      rv = dict_factory()
fast_path_off:
  file: tabulate/__init__.py
  edits:
  - find: has_invisible = _ansi_codes.search(plain_text) is not None
    put: |
      has_invisible = _ansi_codes.findall(plain_text) is not None  # guilty
  - find: "def _strip_ansi(s):"
    put: |
      # Hyperlinks keep their text.
      # Colours are dropped.
      def _strip_ansi(s):
slower_leaf:
  file: markdown_it/common/utils.py
  edits:
  - find: "def escapeHtml(raw: str) -> str:"
    put: |
      _ESCAPES = {"&": "&amp;", "<": "&lt;", ">": "&gt;", '"': "&quot;"}


      def escapeHtml(raw: str) -> str:
  - find: |
      raw = raw.replace("&", "&amp;")  # Must be done first!
      raw = raw.replace("<", "&lt;")
      raw = raw.replace(">", "&gt;")
      raw = raw.replace('"', "&quot;")
      return raw
    put: |
      return "".join(_ESCAPES.get(char, char) for char in raw)  # guilty
no_early_return:
  file: mdurl/_encode.py
  edits:
  - find: |
      if exclude in encode_cache:
          return encode_cache[exclude]

      cache: list[str] = []
    put: |
      cache: list[str] = []  # guilty
  - find: "def get_encode_cache(exclude: str) -> Sequence[str]:"
    put: |
      def get_encode_cache(exclude: str) -> Sequence[str]:  # guilty
  - find: "for i in range(128):"
    put: |
      for i in range(128):  # guilty
table_each_call:
  file: sqlparse/lexer.py
  edits:
  - find: |
      val = value.upper()
      for kwdict in self._keywords:
          if val in kwdict:
              return kwdict[val], value
      else:
          return tokens.Name, value
    put: |
      known = {}
      for kwdict in reversed(self._keywords):
          known.update(kwdict)  # guilty
      return known.get(value.upper(), tokens.Name), value
  - find: yield self.is_keyword(m.group())
    put: |
      word = m.group()
      yield self.is_keyword(word)
subtree_walked_twice:
  file: sqlparse/sql.py
  edits:
  - find: |
      if token.is_group:
          yield from token.flatten()
    put: |
      # A group may be empty.
      if token.is_group and any(token.flatten()):  # guilty
          yield from token.flatten()
large_temporary:
  file: toolz/itertoolz.py
  edits:
  - find: return sum(1 for i in seq)
    put: |
      items = list(seq)  # guilty
      return sum(1 for item in items)
