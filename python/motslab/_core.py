"""The compiled extension takes precedence over this file, by which import-linter knows its name."""

raise ImportError("motslab's extension is not built: install the package, or run `maturin develop`")
