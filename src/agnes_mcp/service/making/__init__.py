"""Buying and building. The operations are `generate` (with redo), `lists`, `export` and `collect` (with cancel).

A call goes one way: `planning` says what it wants, `known` finds what earlier calls have left, `decide` says what to do
about each file, `checks` may refuse that, `submit` stores it, `collect` waits, and `answers` words the result.
"""
