"""What every front calls. Nothing is imported here, so that starting stays quick.

The operations: `generate` (with redo), `lists` (from a file's `rows`), `collect` (with cancel), `export`, `history`,
`viewing`, `deleting`, `defaults`, `setup`, `doctor` and `storage`.

What they share: `arguments` (what they take), `records` and `answers` (what they give), `context` (who is calling),
`changes` (word to whoever waits), `choosing` (a provider and a model), and `sources`, `finding` and `earlier`
(a call's pictures).

`generate` works through `planning` and then `submission`.
"""
