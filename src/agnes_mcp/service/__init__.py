"""The operations that every front calls, one a module: generate (with redo), collect (with cancel), export, history,
defaults, setup, doctor and storage.

They share `arguments` (what they take), `records` and `answers` (what they give), and `context` (who is calling).
`generate` works through `planning`, `sources` and `submission`. Nothing is imported here, so that starting stays quick.
"""
