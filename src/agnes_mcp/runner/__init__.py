"""The process that sends, downloads and saves, and outlives the server that started it; and a server's end of it.

In the runner: `scheduler` starts what `policy` admits, and each `attempt` ends in a `delivery` and the `ledger`.
In a server: `client` and `recovery`. Nothing is imported here, or every server would load httpx.
"""
