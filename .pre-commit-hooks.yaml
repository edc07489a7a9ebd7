- id: compat-lint
  name: compat-lint
  description: Keep version checks in _compat, annotated, and above the floor
  entry: compat-lint check
  language: python
  # By name and not by type, since .hip has no type and the floor sources must count too.
  files: '(\.(pyi?|h|hpp|hh|hxx|inl|c|cc|cpp|cxx|cu|cuh|hip|toml|txt|cmake)|compat-lint-baseline\.json)$'
  require_serial: true
- id: compat-lint-verify
  name: compat-lint verify
  description: Use only the names and headers that every supported release has
  entry: compat-lint verify
  language: python
  files: '(\.(pyi?|h|hpp|hh|hxx|inl|c|cc|cpp|cxx|cu|cuh|hip|toml|txt)|compat-lint-baseline\.json)$'
  # A changed check can expose a use in any other file.
  pass_filenames: false
