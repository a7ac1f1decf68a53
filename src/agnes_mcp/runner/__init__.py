"""The process that sends, downloads and saves, and outlives the server that started it; and a server's end of it.

In the runner: `scheduler` starts what `policy` admits, each `attempt` buys a picture, and its `arrival` has the
`builder` make its files. In a server: `client`, `recovery`, and the same `builder` for exports.
Nothing is imported here, or every command would load the HTTP client.
"""
