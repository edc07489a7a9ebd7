- id: compat-lint
  name: compat-lint
  description: Keep version checks in _compat, annotated, and above the floor
  entry: compat-lint check
  language: python
  # By name and not by type, since .hip has no type and the floor sources must count too.
  files: '(\.(pyi?|h|hpp|hh|hxx|inl|c|cc|cpp|cxx|cu|cuh|hip|toml|txt|cmake)|compat-lint-baseline\.json)$'
  require_serial: true
