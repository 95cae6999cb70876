"""TVMScript and Relax modules, read without TVM and turned into suites."""
