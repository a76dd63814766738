"""The commands of the CLI. They import heavy modules late, so that `--help` is quick."""
