# The row that `dsh plugin add` puts into a profile. It starts the agnes-mcp on PATH.
# Its id differs from that of `agnes-mcp install dsh`, since DSH does not start with one id twice.
- insert:
    - id: agnes-images
      name: agnes-mcp-dsh
