- id: ascendlint
  name: ascendlint
  description: Check the Ascend C kernels that a commit touches, through their headers, hosts and build files too.
  entry: ascendlint check
  language: python
  files: (\.(cpp|cc|cxx|cce|asc|h|hpp|hh|hxx|inc|inl|tpp|cmake)|CMakeLists\.txt|ascendlint\.toml)$
  require_serial: true # It runs its own processes, and checks a shared kernel once.
